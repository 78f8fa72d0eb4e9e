// Turns git's patch into the rows that a diff shows.

export interface Line {
  change: "added" | "removed" | "unchanged";
  text: string;
  oldNumber?: number;
  newNumber?: number;
}

export interface Hunk {
  header: string;
  lines: Line[];
}

export interface FilePatch {
  /** What git says beside the lines: that a file is binary, or that its mode has changed. */
  remarks: string[];
  hunks: Hunk[];
}

const CHANGES: Record<string, Line["change"] | undefined> = {
  "+": "added",
  "-": "removed",
  " ": "unchanged",
};

/** Returns one patch for each file, in the order in which the host lists the files. */
export function parsePatch(patch: string): FilePatch[] {
  const files: FilePatch[] = [];
  let [header, oldNumber, newNumber] = ["", 0, 0];
  let hunk: Hunk | undefined;
  for (const text of patch.split("\n")) {
    const change = hunk && CHANGES[text.charAt(0)];
    if (change) {
      hunk?.lines.push({
        change,
        text: text.slice(1),
        oldNumber: change === "added" ? undefined : oldNumber++,
        newNumber: change === "removed" ? undefined : newNumber++,
      });
    } else if (text.startsWith("diff --git ")) {
      // A file that became a symbolic link comes as two patches with one header.
      if (text !== header) files.push({ remarks: [], hunks: [] });
      [header, hunk] = [text, undefined];
    } else if (text.startsWith("@@ ")) {
      const [, oldStart, newStart] = /^@@ -(\d+)\S* \+(\d+)/.exec(text) ?? [];
      [oldNumber, newNumber, hunk] = [
        Number(oldStart),
        Number(newStart),
        { header: text, lines: [] },
      ];
      files.at(-1)?.hunks.push(hunk);
    } else if (
      /^(Binary files|old mode|new mode|new file mode (?!100644)|\\ No newline)/.test(text)
    ) {
      files
        .at(-1)
        ?.remarks.push(text.startsWith("Binary") ? "This file is binary" : text.replace("\\ ", ""));
    }
  }
  return files;
}

export type Pair = [old: Line | undefined, new: Line | undefined];

/** Puts each removed line beside the added line that replaces it. */
export function sideBySide(lines: Line[]): Pair[] {
  const pairs: Pair[] = [];
  let unmatched = 0; // The index of the first pair whose right side is still free.
  for (const line of lines) {
    const free = pairs[unmatched];
    if (line.change === "removed") pairs.push([line, undefined]);
    else if (line.change === "added" && free) [free[1], unmatched] = [line, unmatched + 1];
    else unmatched = pairs.push([line.change === "added" ? undefined : line, line]);
  }
  return pairs;
}
