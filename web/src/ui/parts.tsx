// Small pieces that several screens share.
import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { age, withoutEscapes } from "./format";
import { useTitle } from "./hooks";
import type { Tone } from "./states";

const now = signal(Date.now());
setInterval(() => (now.value = Date.now()), 20_000);

export function Age({ stamp }: { stamp: string | null }) {
  return stamp ? <time dateTime={stamp}>{age(stamp, now.value)}</time> : null;
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function LineCounts({ added, removed }: { added: number | null; removed: number | null }) {
  return added || removed ? (
    <span class="line-counts">
      <span class="good">+{added}</span> <span class="bad">−{removed}</span>
    </span>
  ) : null;
}

/** An address that is not HTTPS stays text. */
export function OutsideLink({ url }: { url: string }) {
  return url.startsWith("https://") ? (
    <a href={url} target="_blank" rel="noopener noreferrer">
      {url}
    </a>
  ) : (
    <>{url}</>
  );
}

/** A list of labelled values. Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([label, value]) =>
        value ? (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}

/** What a command printed. It opens at the end, where a failure usually is. */
export function Output({ text }: { text: string }) {
  const ref = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => ref.current?.scrollTo(0, ref.current.scrollHeight), [text]);
  return (
    <pre ref={ref} class="code output" tabIndex={0}>
      {withoutEscapes(text).trimEnd()}
    </pre>
  );
}

interface ScreenProps {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Screen({ title, actions, children }: ScreenProps) {
  useTitle(title);
  return (
    <div class="scroller">
      <div class="column stack">
        <header class="screen-header">
          <h1 class="grow" tabIndex={-1}>
            {title}
          </h1>
          {actions}
        </header>
        {children}
      </div>
    </div>
  );
}
