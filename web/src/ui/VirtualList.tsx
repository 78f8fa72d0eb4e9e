import {
  elementScroll,
  observeElementOffset,
  observeElementRect,
  Virtualizer,
} from "@tanstack/virtual-core";
import type { ComponentChildren } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { EndFollower } from "./endFollower";

export type List = Virtualizer<HTMLDivElement, HTMLDivElement>;

const SPACE_ABOVE_PIXELS = 96;

/** For a list that follows its end, as a conversation does. */
interface Following {
  /** The index of the item to show first, in place of the end. */
  opensAt?: number;
  /** There are later items, which are not loaded yet. */
  hasLater: boolean;
}

/** Decides which of many items are near the viewport. */
export function useVirtualList<Item extends { key: string | number }>(
  items: Item[],
  estimateSize: (item: Item) => number,
  following?: Following,
) {
  const opensAt = following?.opensAt;
  const scroller = useRef<HTMLDivElement>(null);
  const [, redraw] = useState({});
  const [follower] = useState(() => (following ? new EndFollower(opensAt === undefined) : null));
  // The reader has not yet moved away from the item at which the list opened.
  const isAtOpening = useRef(opensAt !== undefined);
  if (follower) follower.hasLater = isAtOpening.current || Boolean(following?.hasLater);
  const scrollToFn: typeof elementScroll = (...request) => {
    if (scroller.current) follower?.update(scroller.current);
    elementScroll(...request);
    if (scroller.current) follower?.accept(scroller.current);
  };
  const options = {
    count: items.length,
    getItemKey: useCallback((index: number) => items[index]?.key ?? index, [items]),
    estimateSize: (index: number) => estimateSize(items[index] as Item),
    getScrollElement: () => scroller.current,
    onChange: () => redraw({}),
    scrollToFn,
    observeElementOffset,
    observeElementRect,
    overscan: following ? 3 : 1,
    ...(following && {
      scrollPaddingStart: SPACE_ABOVE_PIXELS,
      anchorTo: "end" as const,
      initialOffset: () =>
        Math.max(
          0,
          items
            .slice(0, opensAt)
            .reduce(
              (sum, item) => sum + estimateSize(item),
              opensAt === undefined ? -innerHeight : 0,
            ),
        ),
    }),
  };
  const [list] = useState<List>(() => new Virtualizer(options));
  list.setOptions(options);
  useLayoutEffect(() => list._didMount(), [list]);
  useLayoutEffect(() => {
    list._willUpdate();
    if (scroller.current) follower?.update(scroller.current);
  });
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || !follower) return;
    const update = () => follower.update(element);
    const observer = new ResizeObserver(update);
    observer.observe(element);
    element.addEventListener("scroll", update, { passive: true });
    for (const type of ["wheel", "pointerdown", "keydown", "focusin"])
      element.addEventListener(type, () => (isAtOpening.current = false), { passive: true });
    return () => observer.disconnect();
  }, [follower]);
  useLayoutEffect(() => {
    // The index grows when earlier items are loaded.
    if (isAtOpening.current && opensAt !== undefined)
      list.scrollToIndex(opensAt, { align: "start" });
  }, [list, opensAt]);
  const goToEnd = () => scroller.current && follower?.resume(scroller.current);
  return { list, scroller, items, goToEnd };
}

interface Props<Item> {
  of: { list: List; scroller: { current: HTMLDivElement | null }; items: Item[] };
  label: string;
  class: string;
  onKeyDown?: (event: KeyboardEvent) => void;
  children: (item: Item) => ComponentChildren;
}

export function VirtualList<Item>({
  of: { list, scroller, items },
  label,
  children,
  ...rest
}: Props<Item>) {
  return (
    <div
      ref={scroller}
      class={`scroller virtual-list ${rest.class}`}
      role="region"
      aria-label={label}
      tabIndex={0}
      onKeyDown={rest.onKeyDown}
    >
      <div style={{ height: `${list.getTotalSize()}px` }}>
        {list.getVirtualItems().map(({ key, index, start }) => (
          <div
            key={key}
            data-index={index}
            ref={list.measureElement}
            style={{ transform: `translateY(${start}px)` }}
          >
            {children(items[index] as Item)}
          </div>
        ))}
      </div>
    </div>
  );
}
