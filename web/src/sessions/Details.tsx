import { canReach, isUnplaced } from "../cluster/placement";
import { href } from "../routes";
import { announce } from "../state/toasts";
import { Field, Select } from "../ui/controls";
import { cost, costOf, count, joined, localTime, plural } from "../ui/format";
import { useAction } from "../ui/hooks";
import { Facts, OutsideLink } from "../ui/parts";
import type { SessionProps } from "./SessionScreen";
import {
  APPROVAL_MODES,
  approvalModeOptions,
  orNone,
  warningsOf,
  type ApprovalMode,
} from "./status";

export function Details({ host, session }: SessionProps) {
  const { isRunning, run } = useAction();
  const mode = (session.approve ?? "ask") as ApprovalMode;
  const canChange = host.can("control") && session.status !== "archived" && !isUnplaced(session);
  const setMode = async (approve: ApprovalMode) => {
    await host.call("configure", { session: session.id, approve });
    announce("The approval mode is changed.");
  };
  const children = [...(host.sessions.value?.values() ?? [])].filter(
    (each) => each.is_child && each.parent === session.id,
  );
  const checked = session.landed_checked ? "after its check passed" : "with no check";
  return (
    <div class="scroller" tabIndex={0} role="region" aria-label="Details">
      <div class="column stack">
        {canChange && (
          <fieldset class="card" disabled={isRunning || !canReach(host, session)}>
            <Field label="Approval mode">
              <Select
                value={mode}
                options={approvalModeOptions(session.sandbox)}
                onChange={(approve) => run(() => setMode(approve))}
              />
            </Field>
          </fieldset>
        )}
        <div class="card">
          <Facts
            facts={{
              Task: session.prompt,
              Needs: session.needs_text !== session.reason && session.needs_text,
              Since: localTime(session.needs_since),
              Problem: session.reason,
              Warnings: joined(...warningsOf(session)),
              "Left out": session.left_out.join("\n"),
              Agent: joined(session.agent, session.model),
              Sandbox: session.sandbox && "It is confined to its worktree and the allowed hosts.",
              Fallbacks: session.fallbacks.join(", then "),
              Parent: session.parent && (
                <a href={href("sessions", host.id, session.parent)}>
                  {host.sessions.value?.get(session.parent)?.name ?? "A removed session"}
                </a>
              ),
              Children:
                children.length > 0 &&
                children.map(({ id, name }) => (
                  <p key={id}>
                    <a href={href("sessions", host.id, id)}>{name}</a>
                  </p>
                )),
              Delegation: session.delegate && "Its agent may start sessions of its own.",
              "Starts after": orNone(session.after).join(", "),
              Issue: session.issue && <OutsideLink url={session.issue} />,
              "Pull request": session.pull_request && <OutsideLink url={session.pull_request} />,
              "Approval mode": !canChange && APPROVAL_MODES[mode],
              Host: host.name,
              Node: session.cluster && (
                <a href={href("cluster", host.id)}>{session.host ?? "None yet"}</a>
              ),
              Repository: session.repo,
              Branch: session.branch,
              "Merges into": session.target,
              Behind: session.behind && plural(session.behind, "commit"),
              Check: session.verdict && joined(session.verdict, localTime(session.checked_at)),
              Review: session.review && joined(session.review, session.review_summary),
              Rounds: session.rounds,
              "Tests changed": orNone(session.tests_changed).join("\n"),
              Landed: session.landed_commit && `${session.landed_commit.slice(0, 10)}, ${checked}`,
              [session.cluster ? "Worktree on the node" : "Worktree"]: session.worktree,
              Group: session.group && (
                <a href={href("groups", host.id, session.group)}>Compare {session.group}</a>
              ),
              Turns: session.turns,
              Tokens:
                session.tokens_in !== null &&
                `${count(session.tokens_in)} in, ${count(session.tokens_out)} out`,
              Cost: joined(costOf(session), session.cost_is_estimate && "estimated from tokens"),
              Budget: joined(
                cost(session.budget_usd),
                session.budget_tokens !== null && `${count(session.budget_tokens)} tokens`,
              ),
              Started: localTime(session.created_at),
              Id: session.id,
            }}
          />
        </div>
      </div>
    </div>
  );
}
