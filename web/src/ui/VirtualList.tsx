import {
  elementScroll,
  observeElementOffset,
  observeElementRect,
  Virtualizer,
} from "@tanstack/virtual-core";
import type { ComponentChildren } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";

export type List = Virtualizer<HTMLDivElement, HTMLDivElement>;

/** Decides which of many items are near the viewport. A list that follows its end suits a conversation. */
export function useVirtualList<Item extends { key: string | number }>(
  items: Item[],
  estimateSize: (item: Item) => number,
  followsEnd = false,
) {
  const scroller = useRef<HTMLDivElement>(null);
  const [, redraw] = useState({});
  const options = {
    count: items.length,
    getItemKey: useCallback((index: number) => items[index]?.key ?? index, [items]),
    estimateSize: (index: number) => estimateSize(items[index] as Item),
    getScrollElement: () => scroller.current,
    onChange: () => redraw({}),
    scrollToFn: elementScroll,
    observeElementOffset,
    observeElementRect,
    overscan: followsEnd ? 3 : 1,
    ...(followsEnd && {
      anchorTo: "end" as const,
      initialOffset: () => items.reduce((sum, item) => sum + estimateSize(item), -innerHeight),
      followOnAppend: true,
      scrollEndThreshold: 60,
    }),
  };
  const [list] = useState<List>(() => new Virtualizer(options));
  list.setOptions(options);
  useLayoutEffect(() => list._didMount(), [list]);
  useLayoutEffect(() => list._willUpdate());
  return { list, scroller, items };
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
