import { Play } from "lucide-preact";
import { href, setQuery } from "../routes";
import { Button } from "../ui/controls";
import { canResume, statusOf } from "./status";
import { requestOf, type TaskProps } from "./TaskParts";
import type { WorkflowProps } from "./WorkflowScreen";

const WAITING_MAX = 3;

function Waiting({ host, task }: TaskProps) {
  const request = requestOf({ host, task });
  const path = request
    ? ["requests", host.id, request.id]
    : ["sessions", host.id, task.session ?? ""];
  return (
    <div class="note row attention">
      <p class="clamped grow">
        <b>{task.name}</b>: {task.reason}
      </p>
      <a class="button primary" href={href(...path)}>
        Open<span class="visually-hidden"> the {request ? "request" : "session"}</span>
      </a>
    </div>
  );
}

/** What keeps a workflow from going on, with the way to the place where that is settled. */
export function Standing({ host, workflow }: WorkflowProps) {
  const waiting = workflow.tasks.filter((task) => task.needs_person);
  return (
    <>
      {waiting.slice(0, WAITING_MAX).map((task) => (
        <Waiting key={task.name} host={host} task={task} />
      ))}
      {waiting.length > WAITING_MAX && (
        <p class="hint">{waiting.length - WAITING_MAX} more will appear as you settle these.</p>
      )}
      {canResume(workflow) && (
        <div class={`note row wrapping offer ${statusOf(workflow).tone}`}>
          <p class="grow">{workflow.reason ?? "Nothing more can run."}</p>
          {host.can("control") && (
            <Button
              icon={Play}
              disabled={!host.isLive.value}
              onClick={() => setQuery("dialog", "resume")}
            >
              Resume…
            </Button>
          )}
        </div>
      )}
    </>
  );
}
