import { Play } from "lucide-preact";
import { setQuery } from "../routes";
import { Button } from "../ui/controls";
import { Note } from "../ui/states";
import { canResume, statusOf } from "./status";
import { TaskLinks } from "./TaskParts";
import type { WorkflowProps } from "./WorkflowScreen";

const WAITING_MAX = 3;

/** What keeps a workflow from going on, with the way to the place where that is settled. */
export function Standing({ host, workflow }: WorkflowProps) {
  const waiting = workflow.tasks.filter((task) => task.needs_person);
  return (
    <>
      {waiting.slice(0, WAITING_MAX).map((task) => (
        <Note key={task.name} tone="attention">
          <p class="clamped">
            <b>{task.name}</b>: {task.reason}
          </p>
          <div class="actions">
            <TaskLinks host={host} task={task} />
          </div>
        </Note>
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
