import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { PlannedTask, WorkflowPlan } from "../protocol/schema";
import { APPROVAL_MODES, type ApprovalMode } from "../sessions/status";
import { Dialog } from "../ui/Dialog";
import { cost, plural, revealed } from "../ui/format";
import { Facts } from "../ui/parts";
import { Note } from "../ui/states";
import { Graph } from "./Graph";

/** What a workflow would do, for the user to read before it starts. */
export function Plan({ plan }: { plan: WorkflowPlan }) {
  const [openName, setOpenName] = useState<string>();
  const open = plan.tasks.find(({ name }) => name === openName);
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => heading.current?.focus(), []);
  return (
    <>
      <h2 ref={heading} class="plan-title" tabIndex={-1}>
        {plan.name}: {plural(plan.tasks.length, "task")}
      </h2>
      {plan.warnings.map((warning) => (
        <Note key={warning} tone="attention">
          <p>{warning}</p>
        </Note>
      ))}
      <Facts
        facts={{
          "Lands on": plan.branch,
          Budget: cost(plan.budget_usd) || "None",
          ...settingsOf(plan.tasks),
        }}
      />
      <Graph
        tasks={plan.tasks.map((task) => ({
          ...task,
          tone: "muted",
          label: task.agents.join(", "),
          detail: task.review ? `Review by ${task.review}` : task.check ? "Checked" : "No check",
        }))}
        onOpen={setOpenName}
      />
      {open && (
        <Dialog title={open.name} onClose={() => setOpenName(undefined)}>
          <Facts facts={{ After: open.after.join(", "), ...settingsOf([open]) }} />
        </Dialog>
      )}
    </>
  );
}

/** Every value that any of the tasks has, so that no command and no right goes unseen. */
function settingsOf(tasks: PlannedTask[]) {
  const all = (valueOf: (task: PlannedTask) => string) =>
    [...new Set(tasks.map(valueOf))].join("\n");
  return {
    Agent: all(({ agents }) => agents.join(" and ")),
    Sandbox: all(({ sandbox }) => (sandbox ? "Confined to its worktree" : "No sandbox")),
    "Approval mode": all(({ approve }) => APPROVAL_MODES[approve as ApprovalMode]),
    Check: all(({ check }) => revealed(check ?? "None")),
    Reviewer: all(({ review }) => review ?? "None"),
    Rounds: all(({ rounds }) => `At most ${rounds}`),
  };
}
