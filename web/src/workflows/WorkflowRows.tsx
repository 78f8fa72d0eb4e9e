import type { Workflow } from "../protocol/schema";
import { href } from "../routes";
import type { Host } from "../state/host";
import { hosts } from "../state/hosts";
import { cost, joined, lastPart } from "../ui/format";
import { Age, Badge } from "../ui/parts";
import { seenEndings } from "./remembered";
import { isActive, workflowsOf } from "./rereading";
import { duration, inboxGroupOf, progressOf, statusOf } from "./status";

interface HostedWorkflow {
  host: Host;
  workflow: Workflow;
}

const INBOX_TITLES = {
  stuck: "Workflows that need you",
  ended: "Workflows that have ended",
  running: "Workflows at work",
};

export const allWorkflows = (): HostedWorkflow[] =>
  hosts.value
    .flatMap((host) => workflowsOf(host).map((workflow) => ({ host, workflow })))
    .sort((a, b) => ((a.workflow.created_at ?? "") < (b.workflow.created_at ?? "") ? 1 : -1));

export function InboxWorkflows() {
  const [all, now] = [allWorkflows(), Date.now()];
  return (
    <>
      {Object.entries(INBOX_TITLES).map(([group, title]) => (
        <WorkflowRows
          key={group}
          title={title}
          workflows={all.filter(
            ({ host, workflow }) => inboxGroupOf(workflow, seenEndings(host), now) === group,
          )}
        />
      ))}
    </>
  );
}

export function WorkflowRows({ title, workflows }: { title: string; workflows: HostedWorkflow[] }) {
  return workflows.length ? (
    <section class="stack tight">
      <h2 class="section-title">
        {title} <span>{workflows.length}</span>
      </h2>
      <ul class="card rows">
        {workflows.map(({ host, workflow }) => (
          <WorkflowRow key={host.id + workflow.id} host={host} workflow={workflow} />
        ))}
      </ul>
    </section>
  ) : null;
}

function WorkflowRow({ host, workflow }: HostedWorkflow) {
  const { label, tone } = statusOf(workflow);
  const tab = isActive(workflow) ? [] : ["report"];
  return (
    <li>
      <a class="list-row workflow-row" href={href("workflows", host.id, workflow.id, ...tab)}>
        <span class="row">
          <b class="truncated grow">{workflow.name}</b>
          <Badge tone={host.isLive.value ? tone : "muted"}>{label}</Badge>
        </span>
        <span class="truncated">{progressOf(workflow)}</span>
        <ProgressBar workflow={workflow} />
        {workflow.kind === "file" && workflow.reason && (
          <span class={`truncated ${tone}`}>{workflow.reason.slice(0, 200)}</span>
        )}
        <span class="row hint">
          <span class="truncated grow">
            {joined(
              hosts.value.length > 1 && host.name,
              lastPart(workflow.repo),
              cost(workflow.cost_usd),
              duration(workflow.seconds),
            )}
          </span>
          <Age stamp={workflow.ended_at ?? workflow.created_at} />
        </span>
      </a>
    </li>
  );
}

/** It only repeats the text beside it, so a screen reader skips it. */
export function ProgressBar({ workflow: { kind, tasks } }: { workflow: Workflow }) {
  if (kind !== "file") return null;
  return (
    <span class="progress-bar" aria-hidden="true">
      {Object.entries({ landed: "good", running: "busy", failed: "bad" }).map(([status, tone]) => {
        const share = tasks.filter((task) => task.status === status).length / tasks.length;
        return <span key={status} class={tone} style={{ width: `${100 * share}%` }} />;
      })}
    </span>
  );
}
