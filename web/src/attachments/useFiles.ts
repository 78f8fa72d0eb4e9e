import { base64 } from "@scure/base";
import { useEffect, useRef, useState } from "preact/hooks";
import { Failure } from "../protocol/failure";
import type { Upload } from "../protocol/schema";
import type { Draft } from "../state/drafts";
import { announce } from "../state/toasts";
import { withFile, type Attached } from "./files";
import { toJpeg } from "./images";

export type Files = ReturnType<typeof useFiles>;

/** Files are added one after another, because each has to fit beside those before it. */
let adding = Promise.resolve();

export function attach(draft: Draft, files: File[]): Promise<void> {
  for (const file of files) {
    adding = adding
      .then(async () => draft.setFiles(await withFile(draft.files(), file, toJpeg)))
      .catch((error: unknown) => announce(Failure.from(error)));
  }
  return adding;
}

/** The files of a draft. While `isOpen`, any that are pasted or dropped on the page are added. */
export function useFiles(draft: Draft, isOpen: boolean) {
  const [additions, setAdditions] = useState(0);
  const [isDraggedOver, setDraggedOver] = useState(false);
  const add = (files: File[]) => {
    setAdditions((number) => number + 1);
    void attach(draft, files).then(() => setAdditions((number) => number - 1));
  };
  const take = useRef(add);
  take.current = (files) => isOpen && !document.querySelector("dialog") && add(files);

  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    const onDrag = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault(); // Otherwise the browser would leave the page to show the file.
      setDraggedOver(event.type === "dragover");
      if (event.type === "drop") take.current([...event.dataTransfer.files]);
    };
    const onPaste = (event: ClipboardEvent) => {
      const { files = [], types = [] } = event.clipboardData ?? {};
      // Office programs put a picture of copied text beside that text.
      const isText = types.includes("text/plain") && types.includes("text/html");
      if (!files.length || isText) return;
      event.preventDefault();
      take.current([...files]);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, onDrag, { signal });
    addEventListener("paste", onPaste, { signal });
    return () => listening.abort();
  }, []);

  const list = draft.files();
  return {
    list,
    add,
    isOpen,
    isDraggedOver,
    isAdding: additions > 0,
    remove: (file: Attached) => draft.setFiles(list.filter((each) => each !== file)),
    uploads: (): Upload[] =>
      list.map(({ name, bytes }) => ({ name, base64: base64.encode(bytes) })),
  };
}
