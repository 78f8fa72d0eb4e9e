import { useMemo } from "preact/hooks";
import { currentHighlighter, drawn, highlighted, languageOf, type Token } from "../text/highlight";
import { revealed } from "../ui/format";
import type { Row } from "./items";
import type { Line } from "./patch";

const MARKS = { added: "+", removed: "−", unchanged: " " };
const tokensOfLines = new WeakMap<Line, Token[]>();

const shown = (line: Line) => revealed(line.text.replace(/\r$/, "␍")).replaceAll("\t", "    ");

export function DiffRows({ rows, passage, path }: { rows: Row[]; passage: Row[]; path: string }) {
  const highlighter = currentHighlighter();
  return useMemo(() => {
    if (highlighter && rows.flat().some((line) => line && !tokensOfLines.has(line))) {
      const lines = [...new Set(passage.flat())].filter((line) => line !== undefined);
      for (const [change, other] of [
        ["removed", "added"],
        ["added", "removed"],
      ]) {
        if (change === "removed" && !lines.some((line) => line.change === change)) continue;
        const side = lines.filter((line) => line.change !== other);
        const tokens = highlighted(highlighter, languageOf(path), side.map(shown));
        side.forEach((line, index) => tokensOfLines.set(line, tokens[index] ?? []));
      }
    }
    return (
      <div class={`diff-rows ${rows[0]?.length === 2 ? "split" : ""}`}>
        {rows.map((row) =>
          row.map((line, side) =>
            line ? drawnLine(line, row.length === 2 && !side) : <div class="diff-line absent" />,
          ),
        )}
      </div>
    );
  }, [highlighter, rows, passage, path]);
}

function drawnLine(line: Line, isOldSide: boolean) {
  const tokens = tokensOfLines.get(line);
  const number = isOldSide ? line.oldNumber : (line.newNumber ?? line.oldNumber);
  return (
    <div
      class={`diff-line ${line.change}`}
      data-gutter={`${String(number).padStart(5)} ${MARKS[line.change]} `}
    >
      {tokens ? drawn(tokens) : shown(line)}
    </div>
  );
}
