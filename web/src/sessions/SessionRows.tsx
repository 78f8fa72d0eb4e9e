import { CornerDownRight, TriangleAlert } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { isCutOff, placeOf } from "../cluster/placement";
import type { Session } from "../protocol/schema";
import { href } from "../routes";
import type { Host } from "../state/host";
import { hosts } from "../state/hosts";
import { costOf, joined, lastPart } from "../ui/format";
import { Age, Badge, LineCounts } from "../ui/parts";
import { groupOf, hasWorkToLand, needOf, notesOf, statusOf, warningsOf } from "./status";

const ROWS_PER_STEP = 12;

interface HostedSession {
  host: Host;
  session: Session;
  /** How many of its ancestors stand above it. */
  depth?: number;
}

export function SessionRows({
  title,
  sessions,
  total = sessions.length,
}: {
  title: string;
  sessions: HostedSession[];
  total?: number;
}) {
  // A long list is drawn in steps, so that its first rows appear at once.
  const [shown, setShown] = useState(ROWS_PER_STEP);
  useEffect(() => {
    if (shown < sessions.length) setShown(shown + ROWS_PER_STEP);
  }, [shown, sessions.length]);
  return (
    <section class="stack tight">
      <h2 class="section-title">
        {title} <span>{total}</span>
      </h2>
      <ul class="card rows">
        {sessions.slice(0, shown).map(({ host, session, depth }) => (
          <SessionRow key={host.id + session.id} host={host} session={session} depth={depth} />
        ))}
      </ul>
    </section>
  );
}

function SessionRow({ host, session, depth = 0 }: HostedSession) {
  const hostName = hosts.value.length > 1 && host.name;
  const parentName = host.sessions.peek()?.get(session.parent ?? "")?.name;
  // One session's change must not draw hundreds of rows again.
  return useMemo(() => {
    const { label, tone } = statusOf(session);
    const warnings = warningsOf(session);
    const [need, notes] = [needOf(session), notesOf(session, parentName)];
    // A workflow adds paragraphs of its own to a prompt.
    const task = session.task ? session.prompt?.split("\n\n")[0] : session.prompt;
    const reason = need && !isCutOff(session) ? null : session.reason;
    const tab = groupOf(session) === "ready" && hasWorkToLand(session) ? ["changes"] : [];
    return (
      <li class={depth ? "child-row" : undefined} style={{ paddingLeft: `${1.25 * depth}rem` }}>
        <a class="session-row" href={href("sessions", host.id, session.id, ...tab)}>
          <span class="row">
            {depth > 0 && <CornerDownRight size={15} class="muted" />}
            <b class="truncated grow">{session.name}</b>
            <Badge tone={tone}>{label}</Badge>
          </span>
          <span class="truncated">{(reason ?? task)?.slice(0, 200)}</span>
          {need && (
            <span class={`row need ${need.tone}`}>
              <span class="dot" />
              <span class="truncated grow">{need.text.slice(0, 200)}</span>
              <Age stamp={session.needs_since} />
            </span>
          )}
          <span class="row hint top">
            <span class="row wrapping notes grow">
              <span class="truncated">
                {joined(
                  hostName,
                  placeOf(session),
                  lastPart(session.repo),
                  session.agent,
                  costOf(session),
                )}
              </span>
              {notes.map(({ text, tone }) => (
                <span key={text} class={`tag truncated ${tone}`}>
                  {text}
                </span>
              ))}
            </span>
            <LineCounts added={session.lines_added} removed={session.lines_removed} />
            {!session.needs_since && <Age stamp={session.updated_at} />}
          </span>
          {warnings.length > 0 && (
            <span class="row warning attention">
              <TriangleAlert size={14} /> {joined(...warnings)}
            </span>
          )}
        </a>
      </li>
    );
  }, [host.id, hostName, parentName, session, depth]);
}
