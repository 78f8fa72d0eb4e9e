// Small pieces about one task, which the graph and the report share.
import type { WorkflowTask } from "../protocol/schema";
import { href } from "../routes";
import type { Host } from "../state/host";
import { LineCounts } from "../ui/parts";

export interface TaskProps {
  host: Host;
  task: WorkflowTask;
}

/** The oldest request of the task's sessions, or of their children. */
export function requestOf({ host, task }: TaskProps) {
  const isOwn = (id?: string | null) => task.sessions.includes(id ?? "");
  return host.requests.value.find(
    ({ session }) => isOwn(session) || isOwn(host.sessions.value?.get(session)?.parent),
  );
}

export function TaskLinks({ host, task }: TaskProps) {
  const request = requestOf({ host, task });
  const attempts = task.attempts.filter(({ session }) => task.sessions.includes(session));
  return (
    <>
      {attempts.map(({ session, name, agent }, index) => (
        <a key={session} class="button" href={href("sessions", host.id, session)}>
          {attempts.length > 1 ? `Session ${index + 1} (${agent})` : "Open the session"}
          <span class="visually-hidden"> of {name ?? task.name}</span>
        </a>
      ))}
      {request && (
        <a class="button primary" href={href("requests", host.id, request.id)}>
          Open the request
        </a>
      )}
    </>
  );
}

export function Landing({ task }: { task: WorkflowTask }) {
  return (
    <span>
      <code>{task.commit?.slice(0, 10)}</code>{" "}
      <LineCounts added={task.lines_added} removed={task.lines_removed} />
    </span>
  );
}
