import { useState } from "preact/hooks";
import { isCutOff } from "../cluster/placement";
import type { Session } from "../protocol/schema";
import { href } from "../routes";
import { announce } from "../state/toasts";
import { Field, Segmented } from "../ui/controls";
import { Confirm, Dialog } from "../ui/Dialog";
import type { SessionProps } from "./SessionScreen";
import { sharedBudgetOf } from "./status";

type Unit = "usd" | "tokens";

export const canResume = ({ status, health, over_budget }: Session) =>
  ["stopped", "failed", "interrupted", "limited"].includes(status) ||
  health === "worktree_missing" ||
  over_budget !== null;

function exceededUnit({ cost_usd, tokens_in, tokens_out, budget_tokens }: Session): Unit {
  const hasSpentTokens = (tokens_in ?? 0) + (tokens_out ?? 0) >= (budget_tokens ?? Infinity);
  return cost_usd === null || hasSpentTokens ? "tokens" : "usd";
}

export function ResumeDialog({ host, session, onClose }: SessionProps & { onClose: () => void }) {
  const [amount, setAmount] = useState("");
  const shared = sharedBudgetOf(session);
  const [unit, setUnit] = useState<Unit>(shared?.unit ?? exceededUnit(session));
  const isDaily = session.over_budget === "day";
  const resume = async () => {
    const budget = amount ? { [`${isDaily ? "day_" : ""}budget_${unit}`]: Number(amount) } : {};
    if (shared && amount) await host.call("resume", { session: shared.owner, ...budget });
    await host.call("resume", { session: session.id, ...(!shared && budget) });
    announce(`Resumed ${session.name}.`);
  };
  if (shared?.isOfWorkflow)
    return (
      <Dialog title={`Resume ${session.name}?`} onClose={onClose}>
        <p>{session.reason}</p>
        <p>It goes on when you resume its workflow with a higher budget.</p>
        <div class="actions">
          <a
            class="button primary"
            href={`${href("workflows", host.id, shared.owner)}?dialog=resume`}
          >
            Raise the workflow's budget…
          </a>
        </div>
      </Dialog>
    );
  const owner = shared && (host.sessions.value?.get(shared.owner)?.name ?? "its parent");
  return (
    <Confirm
      title={`Resume ${session.name}?`}
      verb="Resume"
      disabled={!host.isLive.value || isCutOff(session)}
      onConfirm={resume}
      onClose={onClose}
    >
      <p>{session.reason ?? "The agent starts again with its conversation and its files."}</p>
      {session.over_budget && (
        <>
          <Segmented<Unit>
            label="Unit"
            value={unit}
            onChange={setUnit}
            options={[
              ["usd", "Dollars"],
              ["tokens", "Tokens"],
            ]}
          />
          <Field label={`New budget for ${isDaily ? "today" : (owner ?? "this session")}`}>
            <input
              type="number"
              min={0}
              step={unit === "usd" ? 0.01 : 1}
              value={amount}
              onInput={(event) => setAmount(event.currentTarget.value)}
            />
          </Field>
        </>
      )}
    </Confirm>
  );
}
