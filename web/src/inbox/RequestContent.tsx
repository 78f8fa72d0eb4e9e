// What a request would do: all of it, with hidden characters spelled out.
import { FileText } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Approval } from "../protocol/schema";
import { Code } from "../text/highlight";
import { Checkbox } from "../ui/controls";
import { onOneLine, revealed } from "../ui/format";
import { lazy } from "../ui/lazy";

const Markdown = lazy(async () => (await import("../text/Markdown")).Markdown, PlainText);

const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "muted" };

export function RequestContent({
  request,
  worktree,
}: {
  request: Approval;
  worktree?: string | null;
}) {
  const { plan, command, url, paths, diff, input, cwd } = request;
  if (plan) return <Plan text={revealed(plan)} />;
  // A path is shortened only if it is plainly inside the session's own worktree.
  const shown = (path: string) =>
    onOneLine(
      worktree && path.startsWith(`${worktree}/`) && !path.includes("..")
        ? path.slice(worktree.length + 1)
        : path,
    );
  return (
    <>
      {command !== null && <Code text={revealed(command)} language="bash" />}
      {url && <pre class="code">{revealed(url)}</pre>}
      {paths.map((path) => (
        <p key={path} class="path">
          <FileText size={15} /> {shown(path)}
        </p>
      ))}
      {diff && (
        <pre class="code edit">
          {revealed(diff)
            .replace(/\n$/, "")
            .split("\n")
            .map((line) => (
              <span class={LINE_CLASSES[line.charAt(0)]}>{line || " "}</span>
            ))}
        </pre>
      )}
      {command === null && !diff && (
        <Code text={revealed(JSON.stringify(input, null, 2))} language="json" />
      )}
      {cwd && cwd !== worktree && <p class="hint">It runs in {shown(cwd)}</p>}
    </>
  );
}

/** Formatting hides some text, such as where a link leads, so the source can be shown instead. */
function Plan({ text }: { text: string }) {
  const [showsSource, setShowsSource] = useState(false);
  const hidesText = /\]\(|```\S* +\S|\|/.test(text);
  return (
    <>
      <div class="plan">{showsSource ? <PlainText text={text} /> : <Markdown text={text} />}</div>
      {hidesText && (
        <Checkbox checked={showsSource} onChange={setShowsSource}>
          Show the source, with the addresses of its links
        </Checkbox>
      )}
    </>
  );
}

function PlainText({ text }: { text: string }) {
  return <p class="prewrap">{text}</p>;
}
