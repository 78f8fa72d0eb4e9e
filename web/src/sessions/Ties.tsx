import { href } from "../routes";
import type { SessionProps } from "./SessionScreen";
import { awaitedText } from "./status";

/** A line under the header that leads to what the session is a part of, or says what it awaits. */
export function Ties({ host, session }: SessionProps) {
  const { workflow, workflow_name, is_child, parent, read_only } = session;
  const awaited = awaitedText(session);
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
      </p>
    );
  return awaited ? <p class="banner muted">{awaited}.</p> : null;
}
