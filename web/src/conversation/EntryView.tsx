import { Ban, Brain, Check, ChevronRight, FileDiff, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Code } from "../text/highlight";
import { Markdown } from "../text/Markdown";
import { revealed } from "../ui/format";
import { Output } from "../ui/parts";
import type { Entry, ToolCall } from "./entries";

interface Props {
  entry: Entry;
  /** The address of the session's changes. */
  changes: string;
  /** The keys of the entries that are unfolded. It outlives entries that scroll out of view. */
  unfolded: Set<number>;
}

export function EntryView({ entry, changes, unfolded }: Props) {
  return useMemo(
    () => <div class={`entry ${entry.type}`}>{contentOf({ entry, changes, unfolded })}</div>,
    [entry, changes, unfolded],
  );
}

function contentOf({ entry, changes, unfolded }: Props): ComponentChildren {
  const fold = { id: entry.key, unfolded };
  switch (entry.type) {
    case "prompt": {
      const note = {
        queued: "Queued",
        cancelled: "Never ran",
        sent: entry.delivery === "steer" && "Steered",
      }[entry.state];
      return (
        <>
          <p class="bubble prewrap">
            <span class="visually-hidden">You: </span>
            {entry.text}
          </p>
          {note && <p class="hint">{note}</p>}
        </>
      );
    }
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
    case "checkpoint":
      return (
        <a class="row hint" href={`${changes}?turn=${entry.turn}`}>
          <FileDiff size={15} /> See what turn {entry.turn} changed
        </a>
      );
    case "remark":
      return (
        <>
          <p class={`prewrap ${entry.tone ?? "muted"}`}>{entry.text}</p>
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
