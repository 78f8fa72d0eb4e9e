// Splits a diff into the items of a virtual list.
import type { Comment, FileChange } from "../protocol/schema";
import { sideBySide, type FilePatch, type Hunk, type Line } from "./patch";

const ROWS_PER_ITEM = 6;
const ROWS_PER_PASSAGE = 96;
/** The host shortens a long line when it quotes it. */
const CHARS_COMPARED = 100;

/** One line, or an old and a new line side by side. */
export type Row = (Line | undefined)[];

type Content =
  | { type: "file"; isFolded: boolean }
  | { type: "remark"; text: string }
  | { type: "comment"; comment: Comment }
  // A grammar needs the lines around those that it colours, so a whole passage is highlighted at once.
  | { type: "rows"; rows: Row[]; passage: Row[]; hunk: Hunk };

export type Item = { key: string; file: FileChange } & Content;

export function itemsOf(
  files: FileChange[],
  patches: FilePatch[],
  isSplit: boolean,
  folded: ReadonlySet<string>,
  comments: Comment[] = [],
): Item[] {
  return files.flatMap((file, index): Item[] => {
    const isFolded = folded.has(file.path);
    const { remarks = [], hunks = [] } = (isFolded ? undefined : patches[index]) ?? {};
    // A new or deleted file has only one side.
    const hasTwoSides = isSplit && !["added", "deleted"].includes(file.status);
    const own = comments.filter(({ path }) => path === file.path || path === file.old_path);
    const items: Content[] = [
      { type: "file", isFolded },
      ...(remarks.length
        ? [{ type: "remark" as const, text: [...new Set(remarks)].join(" · ") }]
        : []),
      ...hunks.flatMap((hunk) => itemsOfHunk(hunk, hasTwoSides, own)),
    ];
    return items.map((item, number) => ({
      ...item,
      file,
      key: `${file.path} ${number && String(isSplit)} ${number}`,
    }));
  });
}

function itemsOfHunk(hunk: Hunk, isSplit: boolean, comments: Comment[]): Content[] {
  const all: Row[] = isSplit ? sideBySide(hunk.lines) : hunk.lines.map((line) => [line]);
  const items: Content[] = [{ type: "remark", text: hunk.header }];
  for (let start = 0; start < all.length; start += ROWS_PER_PASSAGE) {
    const passage = all.slice(start, start + ROWS_PER_PASSAGE);
    let rows: Row[] = [];
    for (const row of passage) {
      if (!rows.length) items.push({ type: "rows", rows, passage, hunk });
      rows.push(row);
      const ending = comments.filter((each) => row.some((line) => line && endsAt(each, line)));
      for (const comment of ending) items.push({ type: "comment", comment });
      if (ending.length || rows.length === ROWS_PER_ITEM) rows = [];
    }
  }
  return items;
}

/** A comment whose line has changed or moved is shown only in the list of comments. */
function endsAt({ removed, end_line, quote }: Comment, line: Line): boolean {
  const start = (text = "") => text.slice(0, CHARS_COMPARED).trimEnd();
  return (
    (removed ? line.oldNumber : line.newNumber) === end_line &&
    start(quote.at(-1)) === start(line.text)
  );
}

/** Whether the path holds any of the filter's words. In a word, * stands for any text. */
export function matchesPath({ path, old_path }: FileChange, filter: string): boolean {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const holds = (name: string, word: string) => {
    let rest = name.toLowerCase();
    return word.split("*").every((part) => {
      const index = rest.indexOf(part);
      rest = rest.slice(index + part.length);
      return index >= 0;
    });
  };
  return !words.length || words.some((word) => holds(path, word) || holds(old_path ?? path, word));
}
