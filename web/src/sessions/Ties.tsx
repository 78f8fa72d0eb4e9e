import { href } from "../routes";
import type { SessionProps } from "./SessionScreen";
import { awaitedText } from "./status";

/** A line under the header that leads to what the session is a part of, or says what it awaits. */
export function Ties({ host, session }: SessionProps) {
  const { workflow, workflow_name, is_child, parent, read_only } = session;
  const awaited = awaitedText(session);
  // Resuming only the session would not bring a failed task back into its workflow.
  const hasLeft = session.status === "failed" && session.fix?.includes("workflow resume");
  if (is_child && parent)
    return (
      <p class="banner muted">
        {read_only ? "Reviews" : "Works for"}
        <a href={href("sessions", host.id, parent)}>
          {host.sessions.value?.get(parent)?.name ?? "a removed session"}
        </a>
      </p>
    );
  if (workflow && workflow_name)
    return (
      <p class="banner muted">
        Part of <a href={href("workflows", host.id, workflow)}>{workflow_name}</a>
        {hasLeft && <span>Resume it there when this is mended.</span>}
      </p>
    );
  return awaited ? <p class="banner muted">{awaited}.</p> : null;
}
