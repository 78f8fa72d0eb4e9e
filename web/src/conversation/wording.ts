// The sentence for each event that is shown as a single line.
import type { SessionEvent } from "../protocol/schema";
import { localTime, plural, spaced } from "../ui/format";
import type { Tone } from "../ui/states";

export type EventOf<Kind extends SessionEvent["kind"]> = Extract<SessionEvent, { kind: Kind }>;

/** The reason that the host gives for prompts that `unsend` took back. */
export const WITHDRAWN = "you withdrew it";

const ENDS_WITH_SETTING = /\s(\w+ = \[".*"\])$/;

export interface Remark {
  text: string;
  tone?: Tone;
  output?: string;
  /** A line for config.toml, which is shown apart so that it can be copied. */
  setting?: string;
  findings?: string[];
}

export function resolutionText({
  decision,
  by,
  message,
  answers,
}: EventOf<"approval_resolved">): string {
  if (decision === "abandoned") return `Withdrawn (${by}).`;
  if (decision === "deny") return `Denied by ${by}${message ? `: ${message}` : "."}`;
  return answers?.length ? `Answered by ${by}: ${answers.join("; ")}` : `Allowed by ${by}.`;
}

const BUDGET_OWNERS = { session: "its", day: "today's", shared: "its parent's" };

const LOOP_STEPS: Record<string, string | undefined> = {
  fix: "the work went back to the agent",
  check: "the check began",
  review: "the review began",
  landing: "the merge began",
};

const LOOP_ENDINGS: Record<string, Remark | undefined> = {
  passed: { text: "The work has passed.", tone: "good" },
  landed: { text: "The work has passed and landed.", tone: "good" },
  failed: { text: "The work did not pass.", tone: "bad" },
  paused: { text: "The work is not being judged, because its workflow is not running." },
};

const FIXED: Partial<Record<SessionEvent["kind"], string>> = {
  prompt_queued: "The agent was asked to go on where it was cut off.",
  worktree_rebuilt: "The worktree was rebuilt from its branch and its last checkpoint.",
  repository_moved: "The repository has moved.",
  session_archived: "The session was removed.",
  session_stopped: "The session was stopped.",
  session_resumed: "The session was resumed.",
  external_opened:
    "The session was opened in the agent's own interface. What is said there is not shown here.",
  external_closed: "The session is back from the agent's own interface.",
};

export function remarkOn(event: SessionEvent): Remark | undefined {
  switch (event.kind) {
    case "notice": {
      const found = event.code === "sandbox_blocked" ? ENDS_WITH_SETTING.exec(event.text) : null;
      return {
        text: event.text.slice(0, found?.index),
        setting: found?.[1],
        tone: event.level === "error" ? "bad" : event.level === "warning" ? "attention" : undefined,
      };
    }
    case "turn_finished": {
      if (event.outcome === "completed") return undefined;
      const what = { failed: "failed", limited: "met a limit", interrupted: "was interrupted" }[
        event.outcome
      ];
      const reset = event.resets_at ? ` It resets at ${localTime(event.resets_at)}.` : "";
      return {
        text: `The turn ${what}${event.reason ? `: ${event.reason}` : "."}${reset}`,
        tone: event.outcome === "failed" ? "bad" : "attention",
      };
    }
    case "session_failed":
      return { text: `The session failed: ${event.reason}`, tone: "bad" };
    case "settings_changed": {
      const changed = (["approve", "on_ask", "model", "verbose", "capture"] as const).filter(
        (name) => event[name] != null,
      );
      return {
        text: `Set ${changed.map((name) => `${spaced(name)} to ${String(event[name])}`).join(", ")}.`,
      };
    }
    case "rewound":
      return {
        text:
          event.turn === null
            ? "The last rewind was undone."
            : `The files were put back to turn ${event.turn}.`,
      };
    case "landed":
      return {
        text: `Landed on ${event.target} as ${event.commit.slice(0, 10)}${event.checked === false ? ", with no check" : ""}.`,
        tone: "good",
      };
    case "merge_refused":
      return {
        text: `The merge into ${event.target} was refused. ${event.message}`,
        tone: "bad",
        output: event.output,
      };
    case "agent_changed":
      return {
        text: `${event.agent.name} took over from ${event.previous}${event.reason === "usage_limit" ? ", which met its usage limit" : ""}.`,
        tone: "busy",
      };
    case "base_updated": {
      const text = `Brought in ${plural(event.commits, "commit")} from ${event.target}.`;
      return event.conflicts?.length
        ? {
            text: `${text} The agent has to resolve: ${event.conflicts.join(", ")}`,
            tone: "attention",
          }
        : { text };
    }
    case "checked":
      return event.verdict === "passed"
        ? { text: `The check passed: ${event.command}`, tone: "good" }
        : { text: `The check failed: ${event.command}`, tone: "bad", output: event.output };
    case "session_restored":
      return { text: `The session was restored as ${event.name}.` };
    case "prompts_cancelled":
      if (event.reason === WITHDRAWN) return undefined; // Each of the prompts says so itself.
      return {
        text: `${plural(event.prompts.length, "queued message")} never ran, because ${event.reason}.`,
        tone: "attention",
      };
    case "budget_reached":
      return {
        text: `The session stopped, because ${event.excess.is_of_workflow ? "its workflow's" : BUDGET_OWNERS[event.excess.scope]} budget is reached.`,
        tone: "attention",
      };
    case "loop_advanced":
      return { text: `Round ${event.round}: ${LOOP_STEPS[event.step] ?? spaced(event.step)}.` };
    case "reviewed":
      return {
        text: `${event.agent} ${event.verdict} the work${event.summary ? `: ${event.summary}` : "."}`,
        tone: event.verdict === "approved" ? "good" : "bad",
        findings: event.findings,
      };
    case "loop_ended": {
      const { text, tone } = LOOP_ENDINGS[event.outcome] ?? { text: "The rounds have ended." };
      const tests =
        event.tests_changed?.length && `Tests changed: ${event.tests_changed.join(", ")}`;
      return { text: [text, event.reason, tests].filter(Boolean).join(" "), tone };
    }
    case "pull_request_watched": {
      const { status, reason, fixes, fixes_max, need } = event.watch;
      const usual =
        status === "fixing"
          ? `Fix ${fixes} of at most ${fixes_max} for its pull request.`
          : "Its pull request is being watched.";
      return { text: reason ?? usual, tone: need ? "bad" : undefined };
    }
    case "loop_resumed":
      return {
        text:
          event.membership.judged === "never"
            ? "Its workflow was removed, so its work is no longer judged."
            : "Its workflow has taken the session back.",
      };
    case "dependencies_landed":
      return {
        text: `The sessions that it waited for have landed, so it starts from ${event.base_commit.slice(0, 10)}.`,
      };
    default: {
      const text = FIXED[event.kind];
      return text === undefined ? undefined : { text };
    }
  }
}
