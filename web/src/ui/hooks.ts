import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Failure } from "../protocol/failure";
import { announce } from "../state/toasts";

export interface Loaded<Value> {
  value?: Value;
  failure?: Failure;
  reload: () => void;
}

/** Loads again when `subject` or `version` changes. A new version keeps the old value on screen meanwhile. */
export function useLoaded<Value>(
  load: () => Promise<Value>,
  subject: string,
  version?: unknown,
): Loaded<Value> {
  const [outcome, setOutcome] = useState<{ subject: string; value?: Value; failure?: Failure }>();
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    let isCurrent = true;
    load().then(
      (value) => isCurrent && setOutcome({ subject, value }),
      (error: unknown) => isCurrent && setOutcome({ subject, failure: Failure.from(error) }),
    );
    return () => void (isCurrent = false);
    // eslint-disable-next-line hooks/exhaustive-deps -- `subject` and `version` stand for `load`.
  }, [subject, version, attempt]);
  const reload = () => {
    setOutcome(undefined);
    setAttempt(attempt + 1);
  };
  return { ...(outcome?.subject === subject && outcome), reload };
}

export interface Action {
  isRunning: boolean;
  run: (work: () => Promise<unknown>) => void;
}

/** Runs one thing at a time for the user, and reports its failure, even if they have left. */
export function useAction(onFailure: (failure: Failure) => void = announce): Action {
  const [isRunning, setRunning] = useState(false);
  const isShown = useIsShown();
  const run = (work: () => Promise<unknown>) => {
    if (isRunning) return;
    setRunning(true);
    work()
      .catch((error: unknown) => (isShown.current ? onFailure : announce)(Failure.from(error)))
      .finally(() => setRunning(false));
  };
  return { isRunning, run };
}

export function useMediaQuery(query: string): boolean {
  const [matches, setMatches] = useState(() => matchMedia(query).matches);
  useEffect(() => {
    const media = matchMedia(query);
    media.onchange = () => setMatches(media.matches);
    return () => (media.onchange = null);
  }, [query]);
  return matches;
}

export function useIsPageVisible(): boolean {
  const [isVisible, setVisible] = useState(!document.hidden);
  useLayoutEffect(() => {
    const update = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return isVisible;
}

/** Names the screen, and starts a screen reader at its heading. */
export function useTitle(title: string) {
  useLayoutEffect(() => {
    document.title = `${title} · Nucleic`;
    document.querySelector("h1")?.focus({ preventScroll: true });
  }, [title]);
}

/** Tells work that outlasts its component whether that is still on the screen. */
export function useIsShown(): { current: boolean } {
  const isShown = useRef(true);
  useLayoutEffect(() => () => void (isShown.current = false), []);
  return isShown;
}
