// What a screen shows while it is loading, when it is empty, and when something has failed.
import { CircleAlert, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Failure } from "../protocol/failure";
import { Button } from "./controls";
import type { Loaded } from "./hooks";

export type Tone = "good" | "busy" | "attention" | "bad" | "muted";

export function Loading({ what }: { what: string }) {
  return (
    <p class="loading" role="status">
      <span class="spinner" /> Loading {what}…
    </p>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children: ComponentChildren;
}) {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon size={26} />
      </span>
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Note({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return <div class={`note stack ${tone}`}>{children}</div>;
}

export function Explanation({ failure: { message, advice } }: { failure: Failure }) {
  return (
    <div class="grow">
      <p class="prewrap">{message}</p>
      {advice.some((part) => part.length) && (
        <p class="advice">
          Next:{" "}
          {advice.map((part) =>
            typeof part === "string" ? part : <code>nucleic {part.join(" ")}</code>,
          )}
        </p>
      )}
    </div>
  );
}

export function Problem({ failure, onRetry }: { failure: Failure; onRetry?: () => void }) {
  return (
    <div class="note problem bad" role="alert">
      <CircleAlert size={18} />
      <Explanation failure={failure} />
      {onRetry && <Button onClick={onRetry}>Try again</Button>}
    </div>
  );
}

export function WhenLoaded<Value>(props: {
  loaded: Loaded<Value>;
  what: string;
  children: (value: Value) => ComponentChildren;
}) {
  const { value, failure, reload } = props.loaded;
  if (failure) return <Problem failure={failure} onRetry={reload} />;
  return value === undefined ? <Loading what={props.what} /> : <>{props.children(value)}</>;
}
