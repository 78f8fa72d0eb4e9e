import { expect, test } from "vitest";
import { Entries } from "../src/conversation/entries";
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

test("only a turn that changed files or ended badly leaves a line", () => {
  expect(
    folded(
      { kind: "turn_finished", outcome: "completed" },
      { kind: "checkpoint", turn: 1, files_changed: 0 },
      { kind: "turn_finished", outcome: "failed", reason: "no network" },
      { kind: "checkpoint", turn: 2, files_changed: 3 },
    ),
  ).toMatchObject([
    { text: "The turn failed: no network", tone: "bad" },
    { type: "checkpoint", turn: 2, files: 3 },
  ]);
});

test("events whose beginnings are not loaded, or that a newer host wrote, are passed over", () => {
  expect(
    folded(
      { kind: "turn_started", prompt: 40 },
      { ...resolved, decision: "allow" },
      { kind: "tool_finished", tool_id: "t", status: "ok" },
      { kind: "from_the_future" } as unknown as Body,
    ),
  ).toEqual([]);
});
