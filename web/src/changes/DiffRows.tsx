import { useMemo } from "preact/hooks";
import { currentHighlighter, drawn, highlighted, languageOf, type Token } from "../text/highlight";
import { marked } from "../text/marks";
import { revealed } from "../ui/format";
import type { Item } from "./items";
import type { Hunk, Line } from "./patch";

const MARKS = { added: "+", removed: "−", unchanged: " " };
const tokensOfLines = new WeakMap<Line, Token[]>();

const shown = (line: Line) => revealed(line.text.replace(/\r$/, "␍")).replaceAll("\t", "    ");

interface Props {
  item: Extract<Item, { type: "rows" }>;
  /** The lines that are chosen for a comment. */
  chosen?: Line[];
  /** What is being looked for, and the line at which the search stands. */
  pattern?: RegExp;
  found?: Line;
  onTap?: (line: Line, hunk: Hunk) => void;
}

export function DiffRows({ item, chosen, pattern, found, onTap }: Props) {
  const highlighter = currentHighlighter();
  return useMemo(() => {
    const { rows, passage, file } = item;
    if (highlighter && rows.flat().some((line) => line && !tokensOfLines.has(line))) {
      const lines = [...new Set(passage.flat())].filter((line) => line !== undefined);
      for (const [change, other] of [
        ["removed", "added"],
        ["added", "removed"],
      ]) {
        if (change === "removed" && !lines.some((line) => line.change === change)) continue;
        const side = lines.filter((line) => line.change !== other);
        const tokens = highlighted(highlighter, languageOf(file.path), side.map(shown));
        side.forEach((line, index) => tokensOfLines.set(line, tokens[index] ?? []));
      }
    }
    return (
      <div class={`diff-rows ${rows[0]?.length === 2 ? "split" : ""}`}>
        {rows.map((row) =>
          row.map((line, side) =>
            line ? (
              drawnLine(line, row.length === 2 && !side, { item, chosen, pattern, found, onTap })
            ) : (
              <div class="diff-line absent" />
            ),
          ),
        )}
      </div>
    );
  }, [highlighter, item, chosen, pattern, found, onTap]);
}

function drawnLine(line: Line, isOldSide: boolean, { item, chosen, pattern, found, onTap }: Props) {
  const tokens = tokensOfLines.get(line);
  const number = isOldSide ? line.oldNumber : (line.newNumber ?? line.oldNumber);
  return (
    <div
      class={`diff-line ${line.change} ${chosen?.includes(line) ? "chosen" : ""} ${line === found ? "current" : ""}`}
      onClick={onTap && (() => onTap(line, item.hunk))}
      data-gutter={`${String(number).padStart(5)} ${MARKS[line.change]} `}
    >
      {pattern?.test(line.text)
        ? marked(shown(line).split(pattern))
        : tokens
          ? drawn(tokens)
          : shown(line)}
    </div>
  );
}
