import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { pause } from "../protocol/connection";
import type { lowlight } from "./grammars";

// Highlighting blocks the page, and a minified line can take seconds.
const CHARS_MAX = 20_000;
const LINE_CHARS_MAX = 1_000;
const DELAY_MS = 300;

export type Token = readonly [text: string, className?: string];
type Highlighter = typeof lowlight;
type Node = ReturnType<Highlighter["highlight"]>["children"][number];

const highlighter = signal<Highlighter | null>(null);
let loading: Promise<unknown> | undefined;

/** Returns null until the grammars have loaded. The component that asked is then drawn again. */
export function currentHighlighter(): Highlighter | null {
  // Plain text is drawn first, and the colours follow.
  loading ??= pause(DELAY_MS)
    .then(() => import("./grammars"))
    .then(
      (module) => (highlighter.value = module.lowlight),
      () => (loading = undefined),
    );
  return highlighter.value;
}

/** A grammar is known by its name and by its files' extensions. */
export const languageOf = (path: string) => path.split(/[./]/).pop()?.toLowerCase() ?? "";

/** Returns the tokens of each line. */
export function highlighted(
  using: Highlighter | null,
  language: string,
  lines: string[],
): Token[][] {
  const code = lines.join("\n");
  if (
    !using?.registered(language) ||
    code.length > CHARS_MAX ||
    lines.some((line) => line.length > LINE_CHARS_MAX)
  ) {
    return lines.map((line) => [[line]]);
  }
  const result: Token[][] = [[]];
  const visit = (node: Node, className?: string) => {
    if (node.type === "element") {
      for (const child of node.children)
        visit(child, (node.properties.className as string[]).join(" "));
    } else if (node.type === "text") {
      node.value.split("\n").forEach((text, index) => {
        if (index) result.push([]);
        if (text) result.at(-1)?.push([text, className]);
      });
    }
  };
  for (const node of using.highlight(language, code).children) visit(node);
  return result;
}

export function drawn(tokens: Token[]): ComponentChildren {
  return tokens.map(([text, className]) =>
    className ? <span class={className}>{text}</span> : text,
  );
}

export function Code({ text, language }: { text: string; language: string }) {
  const using = currentHighlighter();
  const lines = useMemo(
    () =>
      highlighted(using, language, text.split("\n")).map((tokens, index) => [
        index ? "\n" : null,
        drawn(tokens),
      ]),
    [using, language, text],
  );
  return (
    <pre class="code">
      <code>{lines}</code>
    </pre>
  );
}
