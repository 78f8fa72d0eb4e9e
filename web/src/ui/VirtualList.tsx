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

/** Decides which of many items are near the viewport. A list that follows its end suits a conversation. */
export function useVirtualList<Item extends { key: string | number }>(
  items: Item[],
  estimateSize: (item: Item) => number,
  followsEnd = false,
) {
  const scroller = useRef<HTMLDivElement>(null);
  const [, redraw] = useState({});
  const [follower] = useState(() => (followsEnd ? new EndFollower() : null));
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
    overscan: followsEnd ? 3 : 1,
    ...(followsEnd && {
      anchorTo: "end" as const,
      initialOffset: () =>
        Math.max(
          0,
          items.reduce((sum, item) => sum + estimateSize(item), -innerHeight),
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
    return () => observer.disconnect();
  }, [follower]);
  const goToEnd = () => scroller.current && follower?.resume(scroller.current);
  return { list, scroller, items, goToEnd };
}

interface Props<Item> {
  of: { list: List; scroller: { current: HTMLDivElement | null }; items: Item[] };
  label: string;
  class: string;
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
