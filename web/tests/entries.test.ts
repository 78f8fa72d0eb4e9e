import { expect, test } from "vitest";
import { Entries, entryAt } from "../src/conversation/entries";
import type { SessionEvent } from "../src/protocol/schema";

type Body<Event = SessionEvent> = Event extends unknown
  ? Omit<Event, "session" | "seq" | "time">
  : never;

/** The events get the seqs 1, 2 and so on. */
function folded(...bodies: Body[]) {
  const entries = new Entries();
  bodies.forEach((body, index) => entries.add({ ...body, session: "s", seq: index + 1, time: "" }));
  return entries.list;
}

const delta = (text: string, subagent?: string): Body => ({ kind: "text_delta", text, subagent });
const prompt = (text: string): Body => ({ kind: "prompt_queued", text });
const call = { tool_id: "t", tool: "Bash", summary: "ls", input: { command: "ls" } };
const started: Body = { kind: "tool_started", ...call };
const requested = { kind: "approval_requested", id: "r", ...call } as const;
const resolved = { kind: "approval_resolved", id: "r", by: "phone" } as const;

test("deltas are joined, and the whole message replaces them", () => {
  expect(folded(delta("a "), delta("b"))).toMatchObject([{ type: "reply", text: "a b", key: 1 }]);
  expect(folded(delta("b"), { kind: "message", text: "a b" }, delta("c"))).toMatchObject([
    { text: "a b", key: 1 },
    { text: "c", key: 3 },
  ]);
});

test("a subagent's text does not mix with the agent's", () => {
  expect(folded(delta("a"), delta("x", "sub"), delta("b"), delta("y", "sub"))).toMatchObject([
    { text: "ab", isSubagent: false },
    { text: "xy", isSubagent: true },
  ]);
});

test("a reply that a crash cut off is not continued by the next one", () => {
  const entries = folded(delta("cut"), { kind: "agent_exited" }, { kind: "message", text: "new" });
  expect(entries).toMatchObject([{ text: "cut" }, { text: "new" }]);
});

test("a call does not go on running after its agent has died", () => {
  expect(folded(started, { kind: "agent_exited" })).toMatchObject([{ status: "interrupted" }]);
});

test("a queued message moves to where the agent read it, and open entries still complete", () => {
  const queued = [prompt("later"), started, delta("a")];
  expect(folded(...queued)[0]).toMatchObject({ type: "prompt", state: "queued" });
  expect(
    folded(...queued, { kind: "turn_steered", prompt: 1 }, delta("b"), {
      kind: "tool_finished",
      tool_id: "t",
      status: "failed",
      output: "oops",
    }),
  ).toMatchObject([
    { type: "tool", status: "failed", output: "oops" },
    { type: "reply", text: "ab" },
    { type: "prompt", text: "later", state: "sent", key: 1 },
  ]);
});

test("a cancelled message says so, and Nucleic's own message is not shown as the user's", () => {
  expect(
    folded(
      prompt("never"),
      { kind: "prompts_cancelled", prompts: [1], reason: "it was stopped" },
      { kind: "prompt_queued", text: "Go on.", origin: "recovery" },
    ),
  ).toMatchObject([
    { type: "prompt", state: "cancelled" },
    { type: "remark", text: "1 queued message never ran, because it was stopped." },
    { type: "remark", text: "The agent was asked to go on where it was cut off." },
  ]);
});

test("an allowed call keeps its decision folded, and a denied one also gets a line", () => {
  expect(folded(started, requested, { ...resolved, decision: "allow" })).toMatchObject([
    { type: "tool", decision: "Allowed by phone." },
  ]);
  expect(
    folded(started, requested, { ...resolved, decision: "deny", message: "No." }),
  ).toMatchObject([
    { type: "tool" },
    { type: "remark", text: "ls — Denied by phone: No.", tone: "attention" },
  ]);
});

test("a question and a plan stay in the conversation after they are answered", () => {
  expect(
    folded(
      { ...requested, approval_kind: "question", questions: [{ text: "Which?" }] },
      { ...resolved, decision: "allow", answers: ["EUR"] },
      { ...requested, approval_kind: "plan", plan: "Add an index." },
      { ...resolved, decision: "allow" },
    ),
  ).toMatchObject([
    { text: "Which? — Answered by phone: EUR" },
    { type: "reply", text: "Add an index." },
    { text: "Allowed by phone." },
  ]);
});

test("no two entries have the same key", () => {
  const entries = folded(
    { ...requested, approval_kind: "plan", plan: "Add an index." },
    { ...resolved, decision: "deny" },
  );
  expect(new Set(entries.map(({ key }) => key)).size).toBe(2);
});

test("set-up is one call that gathers its output", () => {
  expect(
    folded(
      { kind: "setup_started", command: "make" },
      { kind: "script_output", script: "setup", text: "a" },
      { kind: "script_output", script: "setup", text: "b" },
      { kind: "setup_finished", exit_code: 2 },
    ),
  ).toMatchObject([{ tool: "Setup", summary: "make", output: "ab", status: "failed" }]);
});

const began = (turn?: number, prompt?: number): Body => ({ kind: "turn_started", turn, prompt });
const ended: Body = { kind: "turn_finished", outcome: "completed" };
const numbers = (...bodies: Body[]) =>
  folded(...bodies).flatMap((entry) => (entry.type === "turn" ? [entry.turn] : []));

test("a turn has a heading before its prompt, and an end that says what it changed", () => {
  expect(
    folded(
      prompt("first"),
      began(1, 1),
      ended,
      { kind: "checkpoint", turn: 1, files_changed: 0 },
      began(2),
      { kind: "turn_finished", outcome: "failed", reason: "no network" },
      { kind: "checkpoint", turn: 2, files_changed: 3, commit: "c" },
    ),
  ).toMatchObject([
    { type: "turn", turn: 1 },
    { text: "first", state: "sent" },
    { type: "turn_end", turn: 1, files: 0, hasCheckpoint: false },
    { type: "turn", turn: 2 },
    { text: "The turn failed: no network", tone: "bad" },
    { type: "turn_end", turn: 2, files: 3, hasCheckpoint: true },
  ]);
});

test("the turns of version 0.1 are counted from the start, or from a later event", () => {
  const start = { kind: "session_started" } as Body;
  expect(numbers(start, began(), { kind: "external_opened" }, began(), began(4))).toEqual([
    1, 3, 4,
  ]);
  expect(numbers(began(), ended, began(), { kind: "checkpoint", turn: 8 }, began())).toEqual([
    7, 8, 9,
  ]);
  expect(numbers(began(), began(12))).toEqual([11, 12]);
  expect(folded(began(undefined, 40))).toEqual([{ type: "turn", turn: null, key: 1 }]);
});

test("only the last turn of an imported conversation can be gone back to", () => {
  const place = { turn: 2, folder: "", head: "", files: "" };
  const offered = (source: "fork" | "import") =>
    folded(began(1), ended, began(2), ended, {
      kind: "history_inherited",
      source,
      ...place,
    }).flatMap((entry) => (entry.type === "turn_end" ? entry.hasCheckpoint : []));
  expect(offered("import")).toEqual([false, true]);
  expect(offered("fork")).toEqual([true, true]);
});

test("a withdrawn message says so once", () => {
  expect(
    folded(prompt("a"), { kind: "prompts_cancelled", prompts: [1], reason: "you withdrew it" }),
  ).toMatchObject([{ text: "a", state: "withdrawn" }]);
});

test("a hand-off, an update and a check each get a line", () => {
  const agent = { name: "codex", protocol: "codex", command: [] };
  expect(
    folded(
      { kind: "agent_changed", agent, previous: "claude", reason: "usage_limit" },
      {
        kind: "base_updated",
        target: "main",
        commit: "c",
        commits: 2,
        strategy: "merge",
        conflicts: ["a"],
      },
      { kind: "checked", verdict: "failed", command: "make", output: "no" },
    ),
  ).toMatchObject([
    { text: "codex took over from claude, which met its usage limit." },
    { text: "Brought in 2 commits from main. The agent has to resolve: a", tone: "attention" },
    { text: "The check failed: make", output: "no" },
  ]);
});

test("a search hit finds its entry, also a reply that began earlier and a prompt that moved", () => {
  const entries = folded(
    prompt("p"),
    delta("a"),
    started,
    { kind: "message", text: "a" },
    began(1, 1),
  );
  expect([1, 3, 4, 99].map((seq) => entryAt(entries, seq)?.type)).toEqual([
    "prompt",
    "tool",
    "reply",
    "prompt",
  ]);
});

test("events whose beginnings are not loaded, or that a newer host wrote, are passed over", () => {
  expect(
    folded(
      { kind: "turn_steered", prompt: 40 },
      { ...resolved, decision: "allow" },
      { kind: "tool_finished", tool_id: "t", status: "ok" },
      { kind: "from_the_future" } as unknown as Body,
    ),
  ).toEqual([]);
});
