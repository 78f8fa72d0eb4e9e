import { expect, test } from "vitest";
import type { Session } from "../src/protocol/schema";
import { inFamilies } from "../src/sessions/families";
import { groupOf, needOf, notesOf, sharedBudgetOf, statusOf } from "../src/sessions/status";
import { DEFAULTS, forCluster, runArguments } from "../src/sessions/task-options";
import { cost } from "../src/ui/format";

const session = (fields: Partial<Session>) =>
  ({ status: "idle", health: "ok", needs: null, target: "main", ...fields }) as Session;

test.each<[Partial<Session>, string, string]>([
  [{}, "resting", "Idle"],
  [{ needs: "review" }, "ready", "Finished"],
  [{ lines_added: 1 }, "ready", "Ready"],
  [{ lines_added: 1, needs: "check_failed" }, "stuck", "Check failed"],
  [{ status: "queued", stage: "transfer" }, "working", "Sending code"],
  [{ status: "waiting", health: "unreachable" }, "stuck", "Unreachable"],
  [{ lines_added: 1, needs: "conflict" }, "stuck", "Merge conflict"],
])("%j is in the group %s as %s", (fields, group, label) => {
  expect([groupOf(session(fields)), statusOf(session(fields)).label]).toEqual([group, label]);
});

test("a need is put in one line, even one that only a newer host knows", () => {
  expect(needOf(session({}))).toBeUndefined();
  expect(needOf(session({ needs: "approval", needs_text: "rm x" }))?.text).toBe("Asks: rm x");
  expect(needOf(session({ needs: "new" as "review", needs_text: "Help." }))?.text).toBe("Help.");
});

test("the notes leave out what is zero or unknown", () => {
  const texts = (fields: Partial<Session>) =>
    notesOf(session(fields), "cart").map(({ text }) => text);
  expect(texts({ behind: 0, verdict: null, unsent_comments: 0 })).toEqual([]);
  expect(texts({ behind: 2, verdict: "passed", parent: "id" })).toEqual([
    "Check passed",
    "2 behind main",
    "From cart",
  ]);
});

test("an estimated cost is marked, and an unknown one stays empty", () => {
  expect([cost(1.5), cost(1.5, true), cost(null, true)]).toEqual(["$1.50", "~$1.50", ""]);
});

test("the cluster's arguments go only with the cluster, which an older host does not know", () => {
  const options = { ...DEFAULTS, cpu: "500", constraints: " a = b \n\nc = d", land: true };
  expect(Object.keys(runArguments("", options)).join()).not.toMatch(/cluster|cpu|constr|ignored/);
  const sent = runArguments("", forCluster({ ...options, cluster: true, sendIgnored: true }));
  expect(sent).toMatchObject({ cpu: 500, constraints: ["a = b", "c = d"], send_ignored: true });
  expect(sent.land).toBeUndefined();
});

test("only the chosen kind of source goes to the host", () => {
  const given = (source: typeof DEFAULTS.source) => {
    const { issue, pull_request } = runArguments("", { ...DEFAULTS, source, reference: " #7 " });
    return [issue, pull_request];
  };
  expect([given("task"), given("issue"), given("pull_request")]).toEqual([
    [undefined, undefined],
    ["7", undefined],
    [undefined, "7"],
  ]);
});

test("a host of an older release is sent no argument of the loop that was not chosen", () => {
  const added = (options: Partial<typeof DEFAULTS>) =>
    Object.entries(runArguments("", { ...DEFAULTS, ...options })).filter(([name]) =>
      ["verify", "check", "review", "rounds", "land", "after", "delegate"].includes(name),
    );
  expect(added({ check: "left over", rounds: "5" })).toEqual([]);
  expect(added({ land: true, rounds: "5" })).toEqual([
    ["rounds", 5],
    ["land", true],
  ]);
});

test("children follow their parent, and one that waits for a person lifts its family", () => {
  const child = (id: string, parent: string, status: Session["status"]) =>
    session({ id, parent, status, is_child: true });
  const sorted = [
    child("asks", "child", "waiting"),
    session({ id: "other", status: "running" }),
    child("child", "root", "running"),
    child("orphan", "removed", "running"),
    session({ id: "fork", parent: "root" }),
    session({ id: "root" }),
  ].map((session) => ({ host: { id: "h" }, session }));
  expect(inFamilies(sorted).map(({ session, depth, group }) => [session.id, depth, group])).toEqual(
    [
      ["root", 0, "waiting"],
      ["child", 1, "waiting"],
      ["asks", 2, "waiting"],
      ["other", 0, "working"],
      ["orphan", 0, "working"],
      ["fork", 0, "resting"],
    ],
  );
});

test("a shared budget leads to the workflow or the session that has it", () => {
  const of = (fix: string) => sharedBudgetOf(session({ over_budget: "shared", fix }));
  expect([
    of("nucleic workflow resume w --budget-usd 2"),
    of("nucleic resume p --budget-tokens 9"),
  ]).toEqual([
    { owner: "w", isOfWorkflow: true, unit: "usd" },
    { owner: "p", isOfWorkflow: false, unit: "tokens" },
  ]);
});
