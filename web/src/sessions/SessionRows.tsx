import { TriangleAlert } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Session } from "../protocol/schema";
import { href } from "../routes";
import type { Host } from "../state/host";
import { hosts } from "../state/hosts";
import { cost, joined, lastPart } from "../ui/format";
import { Age, Badge, LineCounts } from "../ui/parts";
import { groupOf, statusOf, warningsOf } from "./status";

const ROWS_PER_STEP = 12;

interface HostedSession {
  host: Host;
  session: Session;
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
        {sessions.slice(0, shown).map(({ host, session }) => (
          <SessionRow key={host.id + session.id} host={host} session={session} />
        ))}
      </ul>
    </section>
  );
}

function SessionRow({ host, session }: HostedSession) {
  const hostName = hosts.value.length > 1 && host.name;
  // One session's change must not draw hundreds of rows again.
  return useMemo(() => {
    const { label, tone } = statusOf(session);
    const warnings = warningsOf(session);
    const tab = groupOf(session) === "ready" ? ["changes"] : [];
    return (
      <li>
        <a class="session-row" href={href("sessions", host.id, session.id, ...tab)}>
          <span class="row">
            <b class="truncated grow">{session.name}</b>
            <Badge tone={tone}>{label}</Badge>
          </span>
          <span class="truncated">{(session.reason ?? session.prompt)?.slice(0, 200)}</span>
          <span class="row hint">
            <span class="truncated grow">
              {joined(hostName, lastPart(session.repo), session.agent, cost(session.cost_usd))}
            </span>
            <LineCounts added={session.lines_added} removed={session.lines_removed} />
            <Age stamp={session.updated_at} />
          </span>
          {warnings.length > 0 && (
            <span class="row warning attention">
              <TriangleAlert size={14} /> {joined(...warnings)}
            </span>
          )}
        </a>
      </li>
    );
  }, [host.id, hostName, session]);
}
