// Which lines of a diff are chosen, found or commented on.
import type { Comment } from "../protocol/schema";
import type { Item } from "./items";
import type { Hunk, Line } from "./patch";

/** A line, and where it is shown. */
export interface Place {
  line: Line;
  hunk: Hunk;
  path: string;
  itemIndex: number;
}

/** It began at `anchor` and was extended to `head`. Both are in one hunk. */
export interface Selection {
  anchor: Line;
  head: Line;
}

/** What a comment is on, in the terms of `add_comment`. */
export type Target = Pick<Comment, "path" | "line" | "end_line" | "removed" | "quote">;

/** The places of all the lines that are shown, in the order of the patch. */
export function placesOf(items: Item[]): Map<Line, Place> {
  const places = new Map<Line, Place>();
  items.forEach((item, itemIndex) => {
    if (item.type !== "rows") return;
    const { hunk, file } = item;
    const place = (line: Line) => places.set(line, { line, hunk, path: file.path, itemIndex });
    // Side by side, the rows have another order, so a hunk's lines take their positions first.
    if (hunk.lines[0] && !places.has(hunk.lines[0])) hunk.lines.forEach(place);
    for (const row of item.rows) for (const line of row) if (line) place(line);
  });
  return places;
}

/** A tap begins a selection, a second tap extends it, and a tap on its last line ends it. */
export function afterTap(selection: Selection | undefined, line: Line, hunk: Hunk) {
  if (selection?.head === line) return undefined;
  const anchor = selection && hunk.lines.includes(selection.anchor) ? selection.anchor : line;
  return { anchor, head: line };
}

/** A comment is on one version of a file: the old one if the lines only remove, else the new. */
export function linesOf({ anchor, head }: Selection, { lines }: Hunk): Line[] {
  const ends = [lines.indexOf(anchor), lines.indexOf(head)];
  const between = lines.slice(Math.min(...ends), Math.max(...ends) + 1);
  const adds = between.some(({ change }) => change === "added");
  return adds ? between.filter(({ change }) => change !== "removed") : between;
}

export function targetOf(path: string, lines: Line[]): Target {
  const removed = lines.some(({ change }) => change === "removed");
  const numberOf = (line?: Line) => (removed ? line?.oldNumber : line?.newNumber) ?? 0;
  const quote = lines.map(({ text }) => text);
  return { path, line: numberOf(lines[0]), end_line: numberOf(lines.at(-1)), removed, quote };
}

export function labelOf({ path, line, end_line, removed }: Target): string {
  return `${path}:${line}${end_line > line ? `–${end_line}` : ""}${removed ? " (removed)" : ""}`;
}
