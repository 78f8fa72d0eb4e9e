// Folds a session's events into the entries that a conversation shows.
import type { SessionEvent } from "../protocol/schema";
import { TurnCounter } from "./turns";
import { remarkOn, WITHDRAWN, resolutionText, type EventOf, type Remark } from "./wording";

export type Attachment = NonNullable<EventOf<"prompt_queued">["attachments"]>[number];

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
  | {
      type: "prompt";
      text: string;
      delivery: string;
      state: "queued" | "sent" | "cancelled" | "withdrawn";
      attachments: Attachment[];
    }
  // `wholeAt` is the seq of the whole message, which comes after its deltas.
  | { type: "reply"; text: string; isSubagent: boolean; wholeAt?: number }
  | { type: "reasoning"; text: string }
  | { type: "brief"; text: string }
  | { type: "divider"; text: string }
  // `turn` is null until an event has told the number.
  | { type: "turn"; turn: number | null }
  | { type: "turn_end"; turn: number | null; files: number; hasCheckpoint: boolean };

/** `key` is the seq of the event that began the entry. An entry is replaced, never changed. */
export type Entry = Content & { key: number };

export type Prompt = Extract<Entry, { type: "prompt" }>;

/** The entry that shows an event. For an event that none shows, it is the next entry, or the last. */
export const entryAt = (entries: Entry[], seq: number) =>
  entries.find((entry) => entry.key === seq || (entry.type === "reply" && entry.wholeAt === seq)) ??
  entries.find(({ key }) => key > seq) ??
  entries.at(-1);

export class Entries {
  readonly list: Entry[] = [];
  canSteer = true;
  /** Where the entries are that later events will complete, by a name for each. */
  private readonly open = new Map<string, number>();
  private readonly requests = new Map<string, EventOf<"approval_requested">>();
  private readonly turns = new TurnCounter();
  /** For the keys of entries that lack their number, how many turns had begun by then. */
  private readonly unnumbered = new Map<number, number>();

  add(event: SessionEvent) {
    this.turns.add(event);
    this.fillInNumbers();
    const turn = this.turns.current;
    const begin = (content: Content, name?: string) => {
      if (name) this.open.set(name, this.list.length);
      if ("turn" in content && turn === null) this.unnumbered.set(event.seq, this.turns.begun);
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
        if (isWhole) {
          this.update(name, "reply", () => ({ wholeAt: event.seq }));
          this.open.delete(name);
        }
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
            attachments: event.attachments ?? [],
          },
          `prompt ${event.seq}`,
        );
        return;
      case "turn_started":
        begin({ type: "turn", turn });
        this.markSent(`prompt ${event.prompt ?? ""}`);
        return;
      case "turn_steered":
        this.markSent(`prompt ${event.prompt}`);
        return;
      case "prompts_cancelled": {
        const state = event.reason === WITHDRAWN ? "withdrawn" : "cancelled";
        for (const seq of event.prompts) this.update(`prompt ${seq}`, "prompt", () => ({ state }));
        break;
      }
      case "brief_written":
        begin({ type: "brief", text: event.text });
        return;
      case "history_inherited":
        if (event.source === "import") this.keepCheckpointOf(event.turn);
        begin({
          type: "divider",
          text: `Copied up to here from ${event.source === "fork" ? "the parent session" : "an imported conversation"}`,
        });
        return;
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
            (request?.approval_kind === "network" && `Connect to ${request.summary}`) ||
            (request?.plan ? "" : request?.summary);
          begin({
            type: "remark",
            text: subject ? `${subject} — ${decision}` : decision,
            tone: event.decision === "deny" ? "attention" : undefined,
          });
        }
        return;
      }
      case "checkpoint": {
        const end = { files: event.files_changed ?? 0, hasCheckpoint: Boolean(event.commit) };
        const last = this.list[this.open.get("turn end") ?? -1];
        if (last?.type === "turn_end" && last.turn === event.turn)
          this.update("turn end", "turn_end", () => end);
        else if (event.turn && end.files)
          begin({ type: "turn_end", turn: event.turn, ...end }, "turn end");
        return;
      }
      case "agent_started":
        this.canSteer = event.capabilities.steering ?? false;
        return;
      case "turn_finished": {
        this.open.delete("reply ");
        const remark = remarkOn(event);
        // This event begins two entries, and each needs a key of its own.
        if (remark) this.list.push({ type: "remark", ...remark, key: event.seq - 0.5 });
        begin({ type: "turn_end", turn, files: 0, hasCheckpoint: true }, "turn end");
        return;
      }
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

  private fillInNumbers() {
    const { before } = this.turns;
    if (before === null || !this.unnumbered.size) return;
    this.list.forEach((entry, index) => {
      const begun = this.unnumbered.get(entry.key);
      if (begun !== undefined && "turn" in entry)
        this.list[index] = { ...entry, turn: before + begun };
    });
    this.unnumbered.clear();
  }

  /** Of an imported conversation, only the last turn's files are known. */
  private keepCheckpointOf(turn: number) {
    this.list.forEach((entry, index) => {
      if (entry.type === "turn_end" && entry.turn !== turn)
        this.list[index] = { ...entry, hasCheckpoint: false };
    });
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
