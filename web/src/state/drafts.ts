import { signal } from "@preact/signals";
import type { Attached } from "../attachments/files";
import { newId } from "../protocol/connection";
import { Failure } from "../protocol/failure";

const PREFIX = "nucleic.draft.";
/** After these failures the host may yet apply the request, so another try must have the same id. */
const UNCERTAIN = ["no_answer", "not_confirmed", "unresponsive", "internal"];

interface Saved {
  text: string;
  /** The request that last tried to send this text. */
  attempt?: { id: string; args: string };
}

/** A draft's files are held in memory only, so a reload drops them. */
const files = new Map<string, Attached[]>();
const changes = signal(0);
addEventListener("storage", () => changes.value++);

const read = (key: string) =>
  (JSON.parse(localStorage.getItem(key) ?? "null") as Saved | null) ?? { text: "" };

function write(key: string, draft: Saved) {
  if (draft.text || draft.attempt) localStorage.setItem(key, JSON.stringify(draft));
  else localStorage.removeItem(key);
  changes.value++;
}

export type Draft = ReturnType<typeof useDraft>;

/** Text that the user has typed and not yet sent. It survives a reload. */
export const useDraft = draftOf;

/** A draft for use outside a component. */
export function draftOf(hostId: string, name: string) {
  const key = `${PREFIX}${hostId}.${name}`;
  return {
    revision: changes.value, // Reading this draws the component again after each change.
    text: read(key).text,
    set: (text: string) => write(key, { text }),
    prepend: (text: string) =>
      write(key, { text: [text, read(key).text].filter(Boolean).join("\n\n") }),
    files: () => files.get(key) ?? [],
    setFiles(chosen: Attached[]) {
      files.set(key, chosen);
      write(key, { text: read(key).text }); // With other files it is another request.
    },

    /**
     * Sends the draft and clears it. Sent again with the same arguments, it is still applied only
     * once. `args` is stored on the device, so `send` has to add any files or quoted lines itself.
     */
    async submit<Args, Result>(
      args: Args,
      send: (args: Args, id: string) => Promise<Result>,
    ): Promise<Result> {
      const { text, attempt: earlier } = read(key);
      const json = JSON.stringify(args);
      const attempt = earlier?.args === json ? earlier : { id: newId(), args: json };
      const isUnedited = () => read(key).attempt?.id === attempt.id;
      write(key, { text, attempt });
      try {
        const result = await send(args, attempt.id);
        if (isUnedited()) {
          files.delete(key);
          write(key, { text: "" });
        }
        return result;
      } catch (error) {
        if (isUnedited() && !UNCERTAIN.includes(Failure.from(error).code)) write(key, { text });
        throw error;
      }
    },
  };
}

export function discardDrafts(hostId: string) {
  for (const key of keysOf(`${hostId}.`)) localStorage.removeItem(key);
  for (const key of files.keys()) if (key.startsWith(PREFIX + hostId)) files.delete(key);
}

/** The draft of an answer quotes its request, so it is kept only while that request waits. */
export function discardAnswers(hostId: string, waiting: { id: string }[]) {
  for (const key of [...keysOf(`${hostId}.answers.`), ...keysOf(`${hostId}.reason.`)]) {
    if (!waiting.some(({ id }) => key.endsWith(`.${id}`))) localStorage.removeItem(key);
  }
}

const keysOf = (start: string) =>
  Object.keys(localStorage).filter((key) => key.startsWith(PREFIX + start));
