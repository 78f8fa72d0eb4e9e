// Puts each child session, which is a reviewer or has a delegated task, under its parent.
import type { Session } from "../protocol/schema";
import { groupOf } from "./status";

interface Listed {
  host: { id: string };
  session: Session;
}

/** `depth` is 0 for a session whose parent is not listed. */
export type InFamily<Item> = Item & { depth: number; group: ReturnType<typeof groupOf> };

/**
 * `sorted` has the most urgent first. A family stands where its first session does, or higher up
 * if one of the children needs a person.
 */
export function inFamilies<Item extends Listed>(sorted: Item[]): InFamily<Item>[] {
  const byId = new Map(sorted.map((item) => [item.host.id + item.session.id, item]));
  const parentOf = ({ host, session }: Item) =>
    session.is_child ? byId.get(host.id + (session.parent ?? "")) : undefined;
  const children = new Map<Item, Item[]>();
  for (const item of [...sorted].reverse()) {
    const parent = parentOf(item);
    if (parent) children.set(parent, [item, ...(children.get(parent) ?? [])]);
  }
  const rootOf = (item: Item): Item => {
    const parent = parentOf(item);
    return parent ? rootOf(parent) : item;
  };
  const placed = new Set<Item>();
  return sorted.flatMap((item) => {
    const [root, group] = [rootOf(item), groupOf(item.session)];
    const decides = item === root || group === "waiting" || group === "stuck";
    if (!decides || placed.has(root)) return [];
    placed.add(root);
    const family = (member: Item, depth: number): InFamily<Item>[] => [
      { ...member, depth, group },
      ...(children.get(member) ?? []).flatMap((child) => family(child, depth + 1)),
    ];
    return family(root, 0);
  });
}
