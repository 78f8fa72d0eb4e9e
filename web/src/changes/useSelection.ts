import { useCallback, useMemo, useState } from "preact/hooks";
import type { useVirtualList } from "../ui/VirtualList";
import type { Item } from "./items";
import type { Hunk, Line } from "./patch";
import {
  afterTap,
  linesOf,
  placesOf,
  targetOf,
  type Place,
  type Selection,
  type Target,
} from "./selection";

const STEPS: Record<string, number | undefined> = { ArrowUp: -1, ArrowDown: 1 };

/** The lines that are chosen for a comment, by touch, mouse or keyboard. */
export function useSelection(
  { items, list, scroller }: ReturnType<typeof useVirtualList<Item>>,
  onComment?: (target: Target) => void,
) {
  const [selection, setSelection] = useState<Selection>();
  const isChoosing = selection !== undefined;
  // A long diff opens sooner without this, so it waits until a line is chosen.
  const places = useMemo(() => (isChoosing ? placesOf(items) : undefined), [items, isChoosing]);
  const head = selection && places?.get(selection.head);
  const lines = useMemo(
    () => selection && head && linesOf(selection, head.hunk),
    [selection, head],
  );
  const target = head && lines && targetOf(head.path, lines);

  const tap = useCallback((line: Line, hunk: Hunk) => {
    // A drag that selected some text ends in a click too.
    if (getSelection()?.type !== "Range") setSelection((old) => afterTap(old, line, hunk));
  }, []);
  const clear = () => setSelection(undefined);
  const comment = () => {
    scroller.current?.focus({ preventScroll: true }); // The dialog gives the focus back to it.
    if (target) onComment?.(target);
    clear();
  };
  const moveTo = (place?: Place, anchor = place?.line) => {
    if (!place || !anchor) return;
    setSelection({ anchor, head: place.line });
    list.scrollToIndex(place.itemIndex);
  };

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.target !== scroller.current) return;
    const step = STEPS[event.key];
    if (event.key === "Escape") clear();
    else if (event.key === "Enter" && target) comment();
    else if (event.key === "Enter") {
      const first = list.range?.startIndex ?? 0;
      const below = [...placesOf(items).values()].filter(({ itemIndex }) => itemIndex >= first);
      moveTo(below.find(({ line }) => line.change !== "unchanged") ?? below[0]);
    } else if (step && head && places) {
      const all = [...places.values()];
      const next = all[all.indexOf(head) + step];
      if (!event.shiftKey) moveTo(next);
      else if (next?.hunk === head.hunk) moveTo(next, selection.anchor);
    } else return;
    event.preventDefault();
  };
  return { lines, target, comment, clear, ...(onComment && { tap, onKeyDown }) };
}
