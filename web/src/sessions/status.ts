// What a session's state means for the user, and how it is worded.
import type { Session } from "../protocol/schema";
import { capitalised, plural, spaced } from "../ui/format";
import type { Tone } from "../ui/states";

export const GROUPS = {
  waiting: "Waiting for you",
  stuck: "Needs attention",
  ready: "Ready to review",
  working: "Working",
  resting: "At rest",
};

const STATUS_TONES: Record<Session["status"], Tone> = {
  queued: "muted",
  starting: "busy",
  running: "busy",
  external: "busy",
  waiting: "attention",
  idle: "muted",
  interrupted: "attention",
  limited: "attention",
  failed: "bad",
  stopped: "muted",
  archived: "muted",
};

const MERGE_REFUSALS: Record<string, string> = {
  conflict: "Merge conflict",
  unresolved: "Merge conflict",
  check_failed: "Check failed",
  setup_failed: "Setup failed",
  commit_failed: "Commit failed",
};

const STAGES: Record<string, string | undefined> = {
  check: "Checking",
  review: "In review",
  landing: "Landing",
  slot: "Queued",
  placement: "Awaits a node",
  transfer: "Sending code",
  worktree: "Starting",
  setup: "Starting",
  agent: "Starting",
};

export const stageLabel = (stage: string | null) => STAGES[stage ?? ""];

/** A host with an older release sends no such list. */
export const orNone = (list?: string[]) => list ?? [];

export const awaitedText = ({ stage, after }: Session) =>
  stage === "dependencies" && `Waits for ${after.join(", ")} to land`;

type Need = NonNullable<Session["needs"]>;

const NEEDS: Record<Need, { label: string; tone: Tone }> = {
  approval: { label: "Asks", tone: "attention" },
  repair: { label: "Needs repair", tone: "bad" },
  failed: { label: "Failed", tone: "bad" },
  limited: { label: "Limited", tone: "attention" },
  interrupted: { label: "Interrupted", tone: "attention" },
  conflict: { label: "Merge conflict", tone: "bad" },
  merge_refused: { label: "Merge refused", tone: "bad" },
  check_failed: { label: "Check failed", tone: "bad" },
  review: { label: "Not seen yet", tone: "busy" },
};

const blocksLanding = ({ needs }: Session) =>
  needs === "conflict" || needs === "merge_refused" || needs === "check_failed";

export const hasWorkToLand = (session: Session) =>
  (Boolean(session.lines_added) || Boolean(session.lines_removed)) && !session.landed;

/** What the session needs from a person, in one line. */
export function needOf({ needs, needs_text }: Session): { text: string; tone: Tone } | undefined {
  if (!needs) return undefined;
  // A newer host may name a need that this page does not know.
  const { label, tone } = needs in NEEDS ? NEEDS[needs] : NEEDS.approval;
  const isLabelled = needs === "approval" || needs === "review";
  return { text: isLabelled ? `${label}: ${needs_text ?? ""}` : (needs_text ?? label), tone };
}

export const isInTurn = ({ status }: Session) => status === "running" || status === "waiting";

export function groupOf(session: Session): keyof typeof GROUPS {
  const { status } = session;
  if (status === "archived") return "resting";
  if (session.health !== "ok") return "stuck";
  if (status === "waiting") return "waiting";
  if (status === "queued" || STATUS_TONES[status] === "busy" || session.resumes_on_reset)
    return "working";
  if (
    ["failed", "limited", "interrupted"].includes(status) ||
    session.merge_refusal ||
    blocksLanding(session) ||
    session.over_budget
  )
    return "stuck";
  if (session.is_child && session.read_only) return "resting"; // Its verdict shows on its parent.
  return status === "idle" && (hasWorkToLand(session) || session.needs === "review")
    ? "ready"
    : "resting";
}

const ORDER = Object.keys(GROUPS);

/** Within a group the newest comes first, so that rows do not change places while agents work. */
export function byUrgency(a: Session, b: Session): number {
  return (
    ORDER.indexOf(groupOf(a)) - ORDER.indexOf(groupOf(b)) ||
    ((a.created_at ?? "") < (b.created_at ?? "") ? 1 : -1)
  );
}

export function statusOf(session: Session): { label: string; tone: Tone } {
  const { status, health, merge_refusal: refusal } = session;
  if (status === "archived") return { label: "Removed", tone: "muted" };
  if (health !== "ok") return { label: capitalised(spaced(health)), tone: "bad" };
  if (status === "idle" && refusal)
    return { label: MERGE_REFUSALS[refusal] ?? "Merge refused", tone: "bad" };
  if (session.needs && blocksLanding(session)) return NEEDS[session.needs];
  if (status === "idle" && session.landed) return { label: "Landed", tone: "good" };
  if (groupOf(session) === "ready")
    return { label: hasWorkToLand(session) ? "Ready" : "Finished", tone: "good" };
  return { label: stageLabel(session.stage) ?? capitalised(status), tone: STATUS_TONES[status] };
}

export function warningsOf(session: Session): string[] {
  // After a refused merge, the status already says that it conflicts with its target.
  const said = session.status === "idle" && session.merge_refusal === "conflict" && session.target;
  const conflicts = session.conflicts.filter((other) => other !== said);
  return [
    conflicts.length > 0 && `Conflicts with ${conflicts.join(", ")}`,
    session.over_budget &&
      (session.over_budget === "shared" ? "Over a shared budget" : "Over budget"),
    orNone(session.tests_changed).length > 0 && "Tests changed",
    session.refused_calls && `${plural(session.refused_calls, "call")} refused`,
    session.left_out.length > 0 && `${plural(session.left_out.length, "file")} left out`,
  ].filter((warning) => typeof warning === "string");
}

/** How its work stands. `parentName` is missing if its parent has been removed. */
export function notesOf(session: Session, parentName?: string): { text: string; tone: Tone }[] {
  const { verdict, review, rounds, behind, parent, unsent_comments: comments } = session;
  const tie = !session.is_child ? "From" : session.read_only ? "Reviews" : "Works for";
  const notes: [string | false | 0 | null, Tone][] = [
    [awaitedText(session), "muted"],
    [session.workflow_name && `Part of ${session.workflow_name}`, "muted"],
    [rounds !== null && rounds > 1 && `Round ${rounds}`, "muted"],
    [watchText(session), "muted"],
    [session.sandbox && "Sandboxed", "muted"],
    [
      verdict && session.needs !== "check_failed" && `Check ${verdict}`,
      verdict === "passed" ? "good" : "bad",
    ],
    [review && `Review ${review}`, review === "approved" ? "good" : "bad"],
    [behind && `${behind} behind ${session.target ?? "its target"}`, "muted"],
    [comments && plural(comments, "unsent comment"), "muted"],
    [parent && `${tie} ${parentName ?? "a removed session"}`, "muted"],
  ];
  return notes.flatMap(([text, tone]) => (text ? { text, tone } : []));
}

const WATCH_WORDS = {
  watching: "Watching its pull request",
  fixing: "Fixing its pull request",
  paused: "Watch paused",
  ended: "Watch ended",
};

/** It is null for a watch that has ended and needs nobody. */
export function watchText({ watch, watch_fix, watch_fixes, watch_fixes_max }: Session) {
  if (!watch || (watch === "ended" && !watch_fix)) return null;
  return `${WATCH_WORDS[watch]}, ${watch_fixes ?? 0} of ${watch_fixes_max ?? 0} fixes used`;
}

/** Whose budget has stopped the session, if it is not its own. Only the host's advice names them. */
export function sharedBudgetOf({ over_budget, fix }: Session) {
  const found = /^nucleic (workflow )?resume (\S+) --budget-(usd|tokens) /.exec(fix ?? "");
  if (over_budget !== "shared" || !found) return undefined;
  const [, workflow, owner = "", unit] = found;
  return { owner, isOfWorkflow: Boolean(workflow), unit: unit as "usd" | "tokens" };
}

export const APPROVAL_MODES = {
  ask: "Ask before edits and commands",
  edits: "Allow edits in its worktree",
  auto: "Allow edits, programs and the network",
  all: "Allow everything in its sandbox",
};
export type ApprovalMode = keyof typeof APPROVAL_MODES;

export const approvalModeOptions = (isSandboxed: boolean) =>
  (Object.entries(APPROVAL_MODES) as [ApprovalMode, string][]).filter(
    ([mode]) => isSandboxed || mode !== "all",
  );
