import { useMemo, useState } from "preact/hooks";
import { newId } from "../protocol/connection";

const PREFIX = "nucleic.draft.";

export interface Draft {
  text: string;
  /** The id of the request that will send this text. After a reload, it is still applied only once. */
  id: string;
  set: (text: string) => void;
}

/** Text that the user has typed and not yet sent. It survives a reload. */
export function useDraft(hostId: string, name: string): Draft {
  const key = `${PREFIX}${hostId}.${name}`;
  const draft = useMemo(() => {
    const saved = JSON.parse(localStorage.getItem(key) ?? "null") as Omit<Draft, "set"> | null;
    return saved ?? { text: "", id: newId() };
  }, [key]);
  const [, redraw] = useState({});
  const set = (text: string) => {
    Object.assign(draft, { text, id: newId() });
    redraw({});
    if (text) localStorage.setItem(key, JSON.stringify(draft));
    else localStorage.removeItem(key);
  };
  return { ...draft, set };
}

export function discardDrafts(hostId: string) {
  for (const key of keysOf(`${hostId}.`)) localStorage.removeItem(key);
}

/** The draft of an answer quotes its request, so it is kept only while that request waits. */
export function discardAnswers(hostId: string, waiting: { id: string }[]) {
  for (const key of [...keysOf(`${hostId}.answers.`), ...keysOf(`${hostId}.reason.`)]) {
    if (!waiting.some(({ id }) => key.endsWith(`.${id}`))) localStorage.removeItem(key);
  }
}

const keysOf = (start: string) =>
  Object.keys(localStorage).filter((key) => key.startsWith(PREFIX + start));
