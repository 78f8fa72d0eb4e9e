import { TriangleAlert } from "lucide-preact";
import type { WorkflowTask } from "../protocol/schema";
import { href } from "../routes";
import { cost, joined, localTime } from "../ui/format";
import { Facts } from "../ui/parts";
import { Standing } from "./Standing";
import { duration, taskDetail, taskStatusOf } from "./status";
import { Landing, type TaskProps } from "./TaskParts";
import type { WorkflowProps } from "./WorkflowScreen";

const SECTIONS: Record<WorkflowTask["status"], string> = {
  failed: "Failed",
  skipped: "Skipped",
  running: "At work",
  landed: "Landed",
  pending: "Still to do",
};

export function Report({ host, workflow }: WorkflowProps) {
  const { tasks } = workflow;
  const landed = tasks.filter(({ status }) => status === "landed");
  const withTests = landed.filter((task) => task.tests_changed.length);
  const totals = {
    Landed: `${landed.length} of ${tasks.length}`,
    Time: duration(workflow.seconds),
    Cost: cost(workflow.cost_usd) || "Unknown",
  };
  return (
    <div class="scroller" tabIndex={0} role="region" aria-label="Report">
      <div class="column stack">
        <dl class="totals">
          {Object.entries(totals).map(([label, value]) => (
            <div key={label} class="card">
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
        <Standing host={host} workflow={workflow} />
        {withTests.length > 0 && (
          <div class="note attention">
            <p>
              Tests were changed by {withTests.map(({ name }) => name).join(", ")}. A check proves
              less when its tests were edited, so read those{" "}
              <a href={href("workflows", host.id, workflow.id, "changes")}>in the changes</a>.
            </p>
          </div>
        )}
        {Object.entries(SECTIONS).map(([status, title]) => {
          const own = tasks.filter((task) => task.status === status);
          return (
            own.length > 0 && (
              <section key={status} class="stack tight">
                <h2 class="section-title">
                  {title} <span>{own.length}</span>
                </h2>
                <ul class="card rows">
                  {own.map((task) => (
                    <TaskRow key={task.name} host={host} task={task} />
                  ))}
                </ul>
              </section>
            )
          );
        })}
        <div class="card">
          <Facts
            facts={{
              Branch: workflow.branch,
              Budget: cost(workflow.budget_usd),
              Host: host.name,
              Repository: workflow.repo,
              File: workflow.file,
              Started: localTime(workflow.created_at),
              Ended: localTime(workflow.ended_at),
              Id: workflow.id,
            }}
          />
        </div>
      </div>
    </div>
  );
}

function TaskRow({ host, task }: TaskProps) {
  const isLanded = task.status === "landed";
  const gates = [task.checked && "checked", task.review && `reviewed by ${task.review}`];
  const detail = joined(
    task.status === "running" && taskStatusOf(task).label,
    taskDetail(task),
    duration(task.seconds),
    isLanded && (joined(...gates) || "not checked"),
  );
  const content = (
    <>
      <span class="row">
        <b class="truncated grow">{task.name}</b>
        {task.commit && <Landing task={task} />}
      </span>
      {task.reason && <span class="snippet prewrap">{task.reason}</span>}
      {isLanded && task.summary && <span class="snippet clamped">{task.summary}</span>}
      {task.tests_changed.length > 0 && (
        <span class="row warning attention">
          <TriangleAlert size={14} /> Tests changed: {task.tests_changed.join(", ")}
        </span>
      )}
      {detail && <small class="muted">{detail}</small>}
    </>
  );
  return (
    <li>
      {task.session ? (
        <a class="list-row" href={href("sessions", host.id, task.session)}>
          {content}
        </a>
      ) : (
        <div class="list-row">{content}</div>
      )}
    </li>
  );
}
