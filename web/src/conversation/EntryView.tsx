import { Ban, Brain, Check, ChevronRight, ScrollText, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Code } from "../text/highlight";
import { Markdown } from "../text/Markdown";
import { revealed } from "../ui/format";
import { Copyable } from "../ui/Copyable";
import { Output } from "../ui/parts";
import type { Entry, ToolCall } from "./entries";

interface Props {
  entry: Exclude<Entry, { type: "prompt" | "turn_end" }>;
  /** The keys of the entries that are unfolded. It outlives entries that scroll out of view. */
  unfolded: Set<number>;
}

export function EntryView({ entry, unfolded }: Props) {
  return useMemo(
    () => <div class={`entry ${entry.type}`}>{contentOf({ entry, unfolded })}</div>,
    [entry, unfolded],
  );
}

function contentOf({ entry, unfolded }: Props): ComponentChildren {
  const fold = { id: entry.key, unfolded };
  switch (entry.type) {
    case "turn":
      return entry.turn !== null && <h2 class="rule">Turn {entry.turn}</h2>;
    case "divider":
      return <p class="rule">{entry.text}</p>;
    case "brief":
      return (
        <Folded
          {...fold}
          icon={<ScrollText size={15} />}
          title="Brief"
          summary="What the agent is told of the work so far"
        >
          <pre class="code">{entry.text}</pre>
        </Folded>
      );
    case "reply":
      if (!entry.isSubagent) return <Markdown text={entry.text} />;
      return (
        <Folded {...fold} icon={<Brain size={15} />} title="Subagent" summary={entry.text}>
          <Markdown text={entry.text} />
        </Folded>
      );
    case "reasoning":
      return (
        <Folded {...fold} icon={<Brain size={15} />} title="Thinking" summary={entry.text}>
          <Markdown text={entry.text} />
        </Folded>
      );
    case "tool":
      return (
        <Folded
          {...fold}
          icon={statusIcon(entry.status)}
          title={entry.isSubagent ? `Subagent: ${entry.tool}` : entry.tool}
          summary={entry.summary}
        >
          <ToolDetails call={entry} />
        </Folded>
      );
    case "remark":
      return (
        <>
          <p class={`prewrap ${entry.tone ?? "muted"}`}>{entry.text}</p>
          {Boolean(entry.findings?.length) && (
            <ul aria-label="Findings">
              {entry.findings?.map((finding) => (
                <li key={finding}>{finding}</li>
              ))}
            </ul>
          )}
          {entry.setting && <Copyable text={entry.setting} />}
          {entry.output && <Output text={entry.output} />}
        </>
      );
  }
}

function statusIcon(status: ToolCall["status"]) {
  const Icon = status === "ok" ? Check : status === "failed" ? X : Ban;
  const tone = status === "ok" ? "good" : status === "failed" ? "bad" : "attention";
  return (
    <span class={`status-icon ${tone}`} role="img" aria-label={status}>
      {status === "running" ? <span class="dot busy" /> : <Icon size={15} />}
    </span>
  );
}

function ToolDetails({ call: { input, output, decision } }: { call: ToolCall }) {
  const command = input?.command;
  return (
    <>
      {typeof command === "string" ? (
        <Code text={revealed(command)} language="bash" />
      ) : (
        input && <Code text={JSON.stringify(input, null, 2)} language="json" />
      )}
      {output && <Output text={output} />}
      {decision && <p class="hint">{decision}</p>}
    </>
  );
}

interface FoldedProps {
  id: number;
  unfolded: Set<number>;
  icon: ComponentChildren;
  title: string;
  summary: string;
  children: ComponentChildren;
}

function Folded({ id, unfolded, icon, title, summary, children }: FoldedProps) {
  const [isOpen, setOpen] = useState(unfolded.has(id));
  const toggle = () => {
    if (!unfolded.delete(id)) unfolded.add(id);
    setOpen(!isOpen);
  };
  return (
    <div class="folded">
      <button type="button" aria-expanded={isOpen} onClick={toggle}>
        {icon}
        <b class="truncated">{title}</b>
        <span class="truncated grow">{summary.slice(0, 200)}</span>
        <ChevronRight size={15} />
      </button>
      {isOpen && <div class="stack tight">{children}</div>}
    </div>
  );
}
