// Splits a diff into the items of a virtual list.
import type { FileChange } from "../protocol/schema";
import { sideBySide, type FilePatch, type Hunk, type Line } from "./patch";

const ROWS_PER_ITEM = 6;
const ROWS_PER_PASSAGE = 96;

/** One line, or an old and a new line side by side. */
export type Row = (Line | undefined)[];

export type Item = { key: string; file: FileChange } & (
  | { type: "file"; isFolded: boolean }
  | { type: "remark"; text: string }
  // A grammar needs the lines around those that it colours, so a whole passage is highlighted at once.
  | { type: "rows"; rows: Row[]; passage: Row[] }
);

export function itemsOf(
  files: FileChange[],
  patches: FilePatch[],
  isSplit: boolean,
  folded: ReadonlySet<string>,
): Item[] {
  return files.flatMap((file, index): Item[] => {
    const isFolded = folded.has(file.path);
    const { remarks = [], hunks = [] } = (isFolded ? undefined : patches[index]) ?? {};
    // A new or deleted file has only one side.
    const hasTwoSides = isSplit && !["added", "deleted"].includes(file.status);
    const items = [
      { type: "file" as const, isFolded },
      ...(remarks.length
        ? [{ type: "remark" as const, text: [...new Set(remarks)].join(" · ") }]
        : []),
      ...hunks.flatMap((hunk) => itemsOfHunk(hunk, hasTwoSides)),
    ];
    return items.map((item, number) => ({
      ...item,
      file,
      key: `${file.path} ${number && String(isSplit)} ${number}`,
    }));
  });
}

function itemsOfHunk({ header, lines }: Hunk, isSplit: boolean) {
  const all: Row[] = isSplit ? sideBySide(lines) : lines.map((line) => [line]);
  return [
    { type: "remark" as const, text: header },
    ...chunks(all, ROWS_PER_PASSAGE).flatMap((passage) =>
      chunks(passage, ROWS_PER_ITEM).map((rows) => ({ type: "rows" as const, rows, passage })),
    ),
  ];
}

function chunks<Value>(values: Value[], size: number): Value[][] {
  return Array.from({ length: Math.ceil(values.length / size) }, (_, index) =>
    values.slice(index * size, (index + 1) * size),
  );
}
