import { signal } from "@preact/signals";
import type { ComponentType } from "preact";
import { Failure } from "../protocol/failure";
import { Loading, Problem } from "./states";

const NOT_LOADED = new Failure("not_loaded", "A part of the page could not be loaded.", [
  "check that the host can be reached, and try again",
]);

/** A component whose code loads when it is first drawn, so that the inbox opens sooner. */
export function lazy<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
  Fallback?: ComponentType<Props>,
) {
  const loaded = signal<ComponentType<Props> | Failure | null>(null);
  let loading: Promise<unknown> | undefined;
  return function Lazy(props: Props) {
    loading ??= load().then(
      (component) => (loaded.value = component),
      () => (loaded.value = NOT_LOADED),
    );
    const Component = loaded.value;
    if (Fallback && typeof Component !== "function") return <Fallback {...props} />;
    // A browser does not try a failed module again until the page is reloaded.
    if (Component instanceof Failure)
      return <Problem failure={Component} onRetry={() => location.reload()} />;
    return Component ? <Component {...props} /> : <Loading what="the page" />;
  };
}
