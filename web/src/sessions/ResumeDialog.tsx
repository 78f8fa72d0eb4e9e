import { useState } from "preact/hooks";
import type { Session } from "../protocol/schema";
import { announce } from "../state/toasts";
import { Field, Segmented } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import type { SessionProps } from "./SessionScreen";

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
  const [unit, setUnit] = useState<Unit>(exceededUnit(session));
  const isDaily = session.over_budget === "day";
  const resume = async () => {
    const budget = amount ? { [`${isDaily ? "day_" : ""}budget_${unit}`]: Number(amount) } : {};
    await host.call("resume", { session: session.id, ...budget });
    announce(`Resumed ${session.name}.`);
  };
  return (
    <Confirm
      title={`Resume ${session.name}?`}
      verb="Resume"
      disabled={!host.isLive.value}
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
          <Field label={isDaily ? "New budget for today" : "New budget for this session"}>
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
