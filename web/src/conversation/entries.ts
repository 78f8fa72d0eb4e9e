// Folds a session's events into the entries that a conversation shows.
import type { SessionEvent } from "../protocol/schema";
import { remarkOn, resolutionText, type EventOf, type Remark } from "./wording";

export interface ToolCall {
  type: "tool";
  tool: string;
  summary: string;
  input?: Record<string, unknown>;
  output?: string;
  status: EventOf<"tool_finished">["status"] | "running";
  decision?: string;
  isSubagent?: boolean;
}

type Content =
  | ToolCall
  | ({ type: "remark" } & Remark)
  | { type: "prompt"; text: string; delivery: string; state: "queued" | "sent" | "cancelled" }
  | { type: "reply"; text: string; isSubagent: boolean }
  | { type: "reasoning"; text: string }
  | { type: "checkpoint"; turn: number; files: number };

/** `key` is the seq of the event that began the entry. An entry is replaced, never changed. */
export type Entry = Content & { key: number };

export class Entries {
  readonly list: Entry[] = [];
  canSteer = true;
  /** Where the entries are that later events will complete, by a name for each. */
  private readonly open = new Map<string, number>();
  private readonly requests = new Map<string, EventOf<"approval_requested">>();

  add(event: SessionEvent) {
    const begin = (content: Content, name?: string) => {
      if (name) this.open.set(name, this.list.length);
      this.list.push({ ...content, key: event.seq });
    };
    switch (event.kind) {
      case "text_delta":
      case "message": {
        const name = `reply ${event.subagent ?? ""}`;
        const isWhole = event.kind === "message";
        if (
          !this.update(name, "reply", (old) => ({
            text: isWhole ? event.text : old.text + event.text,
          }))
        ) {
          begin({ type: "reply", text: event.text, isSubagent: Boolean(event.subagent) }, name);
        }
        if (isWhole) this.open.delete(name);
        return;
      }
      case "reasoning":
        if (event.text.trim()) begin({ type: "reasoning", text: event.text });
        return;
      case "prompt_queued":
        if (event.origin === "recovery") break;
        begin(
          {
            type: "prompt",
            text: event.text,
            delivery: event.delivery ?? "queue",
            state: "queued",
          },
          `prompt ${event.seq}`,
        );
        return;
      case "turn_started":
      case "turn_steered":
        this.markSent(`prompt ${event.prompt ?? ""}`);
        return;
      case "prompts_cancelled":
        for (const seq of event.prompts)
          this.update(`prompt ${seq}`, "prompt", () => ({ state: "cancelled" as const }));
        break;
      case "tool_started": {
        const { tool, summary, input } = event;
        begin(
          {
            type: "tool",
            tool,
            summary,
            input,
            status: "running",
            isSubagent: Boolean(event.subagent),
          },
          `tool ${event.tool_id}`,
        );
        return;
      }
      case "tool_finished":
        this.finish(`tool ${event.tool_id}`, event.status, event.output);
        return;
      case "setup_started":
        begin(
          {
            type: "tool",
            tool: "Setup",
            summary: event.command,
            input: { command: event.command },
            status: "running",
          },
          "setup",
        );
        return;
      case "script_output":
        if (
          !this.update(event.script, "tool", (old) => ({ output: (old.output ?? "") + event.text }))
        ) {
          begin(
            {
              type: "tool",
              tool: event.script,
              summary: "output",
              output: event.text,
              status: "ok",
            },
            event.script,
          );
        }
        return;
      case "setup_finished":
        this.finish("setup", event.exit_code === 0 ? "ok" : "failed");
        return;
      case "approval_requested":
        this.requests.set(event.id, event);
        return;
      case "approval_resolved": {
        const request = this.requests.get(event.id);
        const decision = resolutionText(event);
        this.requests.delete(event.id);
        this.update(`tool ${request?.tool_id ?? ""}`, "tool", () => ({ decision }));
        if (request?.plan)
          this.list.push({
            type: "reply",
            text: request.plan,
            isSubagent: false,
            key: request.seq,
          });
        if (event.decision !== "allow" || (request?.approval_kind ?? "tool") !== "tool") {
          const subject =
            request?.questions?.map(({ text }) => text).join(" ") ||
            (request?.plan ? "" : request?.summary);
          begin({
            type: "remark",
            text: subject ? `${subject} — ${decision}` : decision,
            tone: event.decision === "deny" ? "attention" : undefined,
          });
        }
        return;
      }
      case "checkpoint":
        if (event.turn && event.files_changed)
          begin({ type: "checkpoint", turn: event.turn, files: event.files_changed });
        return;
      case "agent_started":
        this.canSteer = event.capabilities.steering ?? false;
        return;
      case "turn_finished":
        this.open.delete("reply ");
        break;
      case "agent_exited":
        // An agent that died never ends its replies and its calls.
        for (const name of this.open.keys()) {
          if (name.startsWith("tool ")) this.finish(name, "interrupted");
          else if (name.startsWith("reply ")) this.open.delete(name);
        }
        break;
    }
    const remark = remarkOn(event);
    if (remark) begin({ type: "remark", ...remark });
  }

  /** A message that waited in the queue moves to where the agent read it. */
  private markSent(name: string) {
    const index = this.open.get(name) ?? -1;
    const entry = this.list[index];
    if (entry?.type !== "prompt") return;
    this.list.splice(index, 1);
    this.list.push({ ...entry, state: "sent" });
    this.open.delete(name);
    for (const [other, at] of this.open) if (at > index) this.open.set(other, at - 1);
  }

  private finish(name: string, status: ToolCall["status"], output?: string) {
    this.update(name, "tool", (old) => ({ status, output: output ?? old.output }));
    this.open.delete(name);
  }

  private update<Type extends Entry["type"]>(
    name: string,
    type: Type,
    changes: (old: Extract<Entry, { type: Type }>) => Partial<Extract<Entry, { type: Type }>>,
  ): boolean {
    const index = this.open.get(name) ?? -1;
    const old = this.list[index];
    if (old?.type !== type) return false;
    this.list[index] = { ...old, ...changes(old as Extract<Entry, { type: Type }>) };
    return true;
  }
}
