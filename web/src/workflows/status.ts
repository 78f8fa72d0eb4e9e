// What the state of a workflow and of its tasks means for the user, and how it is worded.
import type { Workflow, WorkflowTask } from "../protocol/schema";
import { stageLabel } from "../sessions/status";
import { capitalised, cost, joined, plural } from "../ui/format";
import type { Tone } from "../ui/states";

/** An ending that is older than this is no news, even to a device that has not seen it. */
const NEWS_MS = 7 * 24 * 3_600_000;

const TONES: Record<string, Tone | undefined> = {
  running: "busy",
  waiting: "attention",
  limited: "attention",
  interrupted: "attention",
  landed: "good",
  passed: "good",
  failed: "bad",
};

const shown = (status: string) => ({
  label: status === "waiting" ? "Needs you" : capitalised(status),
  tone: TONES[status] ?? "muted",
});

export const statusOf = ({ status }: Workflow) => shown(status);

export function taskStatusOf({ status, stage, needs_person }: WorkflowTask) {
  const { label, tone } = shown(needs_person ? "waiting" : status);
  return { label: (tone === "busy" && stageLabel(stage)) || label, tone };
}

export const taskDetail = ({ status, rounds, cost_usd }: WorkflowTask) =>
  joined(
    rounds > 0 && (status === "running" ? `Round ${rounds}` : plural(rounds, "round")),
    cost(cost_usd),
  );

export function progressOf({ kind, tasks }: Workflow): string {
  if (kind === "best_of") return `Best of ${tasks[0]?.attempts.length ?? 0}`;
  const count = (status: string) => tasks.filter((task) => task.status === status).length;
  return joined(
    `${count("landed")} of ${tasks.length} landed`,
    ...["running", "failed", "skipped"].map((each) => count(each) > 0 && `${count(each)} ${each}`),
  );
}

export function duration(seconds: number | null): string {
  if (seconds === null) return "";
  const minutes = Math.round(seconds / 60);
  if (seconds < 59.5) return `${Math.round(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const canResume = ({ status }: Workflow) =>
  ["failed", "limited", "stopped", "interrupted"].includes(status);

/** This tells one ending from the next. `ended_at` cannot, as it is set a moment after the status. */
export function endingOf({ id, status, tasks }: Workflow): string {
  const worked = tasks.reduce((sum, task) => sum + (task.seconds ?? 0), 0);
  return `${id} ${status} ${worked.toFixed(1)}`;
}

/** Where the inbox shows it, if at all. `seen` has the endings that this device has looked at. */
export function inboxGroupOf(workflow: Workflow, seen: string[], now: number) {
  const { status, ended_at, created_at } = workflow;
  if (status === "running") return "running";
  if (["waiting", "limited", "interrupted"].includes(status)) return "stuck";
  const isRecent = now - Date.parse(ended_at ?? created_at ?? "") < NEWS_MS;
  return status !== "stopped" && isRecent && !seen.includes(endingOf(workflow)) ? "ended" : null;
}
