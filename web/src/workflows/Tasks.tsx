import { useState } from "preact/hooks";
import { route, setQuery } from "../routes";
import { Checkbox } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { cost, joined, plural } from "../ui/format";
import { Badge, Facts } from "../ui/parts";
import { Graph } from "./Graph";
import { Standing } from "./Standing";
import { duration, progressOf, taskDetail, taskStatusOf } from "./status";
import { Landing, TaskLinks, type TaskProps } from "./TaskParts";
import { ProgressBar } from "./WorkflowRows";
import type { WorkflowProps } from "./WorkflowScreen";

/** A graph with more tasks than this no longer fits on a screen or two. */
const FEW_TASKS = 12;

export function Tasks({ host, workflow }: WorkflowProps) {
  const [openName, setOpenName] = useState<string>();
  const open = workflow.tasks.find(({ name }) => name === openName);
  const canHide = workflow.tasks.length > FEW_TASKS && workflow.status !== "landed";
  const isHiding = canHide && route.value.query.has("unlanded");
  const shown = workflow.tasks.filter(({ status }) => !isHiding || status !== "landed");
  return (
    <div class="scroller">
      <div class="column wide stack">
        <div class="stack tight">
          <div class="row wrapping spread">
            <p role="status">{progressOf(workflow)}</p>
            {canHide && (
              <Checkbox checked={isHiding} onChange={(is) => setQuery("unlanded", is ? "1" : "")}>
                Hide what has landed
              </Checkbox>
            )}
          </div>
          <ProgressBar workflow={workflow} />
        </div>
        <Standing host={host} workflow={workflow} />
        <Graph
          tasks={shown.map((task) => ({
            ...task,
            ...taskStatusOf(task),
            detail: taskDetail(task),
            isSkipped: task.status === "skipped",
          }))}
          onOpen={setOpenName}
        />
      </div>
      {open && (
        <Dialog title={open.name} onClose={() => setOpenName(undefined)}>
          <TaskFacts host={host} workflow={workflow} task={open} />
          <div class="actions">
            <TaskLinks host={host} task={open} />
          </div>
        </Dialog>
      )}
    </div>
  );
}

function TaskFacts({ workflow, task }: WorkflowProps & TaskProps) {
  const { label, tone } = taskStatusOf(task);
  const next = workflow.tasks.filter(({ after }) => after.includes(task.name));
  const attempts = task.attempts.map((each) =>
    task.attempts.length > 1
      ? joined(each.agent, each.outcome ?? "at work", plural(each.rounds, "round"))
      : each.agent,
  );
  return (
    <Facts
      facts={{
        Status: <Badge tone={tone}>{label}</Badge>,
        Why: task.reason,
        After: task.after.join(", "),
        Before: next.map(({ name }) => name).join(", "),
        [attempts.length > 1 ? "Attempts" : "Agent"]: attempts.join("\n"),
        Check: task.checked ? "It has to pass one." : "It has none.",
        Reviewer: task.review,
        Rounds: task.rounds,
        Summary: task.summary,
        Landed: task.commit && <Landing task={task} />,
        "Tests changed": task.tests_changed.join("\n"),
        Time: duration(task.seconds),
        Cost: cost(task.cost_usd),
      }}
    />
  );
}
