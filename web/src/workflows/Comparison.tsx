import { GitMerge, Layers, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Comparison, Session } from "../protocol/schema";
import { href } from "../routes";
import { RemoveDialog } from "../sessions/RemoveDialog";
import { statusOf } from "../sessions/status";
import { hasNews, WaitingForHosts } from "../shell/WaitingForHosts";
import type { Host } from "../state/host";
import { Button } from "../ui/controls";
import { capitalised, cost, joined, plural } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { Badge, LineCounts, Screen } from "../ui/parts";
import { Empty, WhenLoaded } from "../ui/states";
import { duration } from "./status";
import type { WorkflowProps } from "./WorkflowScreen";

const sessionsOf = (host: Host) => [...(host.sessions.value?.values() ?? [])];

export function BestOf({ host, workflow }: WorkflowProps) {
  const ids = workflow.tasks.flatMap((task) => task.sessions);
  return (
    <div class="scroller">
      <div class="column wide stack">
        <SideBySide host={host} sessions={sessionsOf(host).filter(({ id }) => ids.includes(id))} />
      </div>
    </div>
  );
}

export function GroupScreen({ host, group }: { host: Host; group: string }) {
  const sessions = sessionsOf(host).filter((each) => each.group === group && !each.is_child);
  return (
    <Screen title={`Compare ${group}`}>
      {hasNews(host) ? (
        <SideBySide host={host} sessions={sessions} />
      ) : (
        <WaitingForHosts among={[host]} what="the group" />
      )}
    </Screen>
  );
}

function SideBySide({ host, sessions }: { host: Host; sessions: Session[] }) {
  const ids = sessions.map(({ id }) => id);
  const loaded = useLoaded(
    async () => (ids.length ? host.call("compare", { sessions: ids }) : []),
    host.id,
    sessions.map((each) => [each.id, each.status, each.stage, each.turns, each.landed]).join(),
  );
  const [removing, setRemoving] = useState<Session>();
  if (!sessions.length)
    return (
      <Empty icon={Layers} title="There are no sessions to compare">
        <p>
          Those that were removed are in <a href={href("removed")}>the archive</a>.
        </p>
      </Empty>
    );
  return (
    <>
      <p class="clamped">{sessions[0]?.prompt?.slice(0, 500)}</p>
      <WhenLoaded loaded={loaded} what="the comparison">
        {(rows) => (
          <ol class="comparison" aria-label="Sessions, the best first">
            {rows.map((row, index) => {
              const session = sessions.find(({ id }) => id === row.session);
              return (
                session && (
                  <Candidate
                    key={session.id}
                    {...{ host, session, row }}
                    place={index + 1}
                    onRemove={() => setRemoving(session)}
                  />
                )
              );
            })}
          </ol>
        )}
      </WhenLoaded>
      <p class="hint">They are ranked by the check, then by the review, and then by size.</p>
      {removing && (
        <RemoveDialog host={host} session={removing} stays onClose={() => setRemoving(undefined)} />
      )}
    </>
  );
}

interface CandidateProps {
  host: Host;
  session: Session;
  row: Comparison;
  place: number;
  onRemove: () => void;
}

function Candidate({ host, session, row, place, onRemove }: CandidateProps) {
  const { label, tone } = statusOf(session);
  const to = (...tab: string[]) => href("sessions", host.id, session.id, ...tab);
  const facts = {
    Check: <Verdict word={row.verdict} isGood={row.verdict === "passed"} />,
    Review: (
      <>
        <Verdict word={row.review} isGood={row.review === "approved"} />
        {row.review_summary && <span class="hint clamped">{row.review_summary}</span>}
      </>
    ),
    Size:
      row.lines_added || row.lines_removed ? (
        <LineCounts added={row.lines_added} removed={row.lines_removed} />
      ) : (
        "No changes"
      ),
    "Tests changed": (
      <span class={row.tests_changed.length ? "attention" : "muted"}>
        {row.tests_changed.join(", ") || "None"}
      </span>
    ),
    Effort: joined(
      row.rounds !== null && plural(row.rounds, "round"),
      duration(row.seconds),
      cost(row.cost_usd),
    ),
  };
  return (
    <li class="card">
      <div>
        <h2>
          <a href={to()}>
            {place}. {row.agent}
          </a>
        </h2>
        <p class="hint truncated">{session.name}</p>
        <Badge tone={host.isLive.value ? tone : "muted"}>{label}</Badge>
      </div>
      <p class="hint">{row.reason}</p>
      {Object.entries(facts).map(([name, value]) => (
        <dl key={name}>
          <dt class="hint">{name}</dt>
          <dd>{value}</dd>
        </dl>
      ))}
      <div class="stack tight">
        <a class="button" href={to("changes")}>
          Changes
        </a>
        {host.can("control") && !session.in_place && (
          <a class={`button ${place === 1 && tone === "good" ? "primary" : ""}`} href={to("merge")}>
            <GitMerge size={17} /> Merge…
          </a>
        )}
        {host.can("control") && (
          <Button kind="quiet" icon={Trash2} disabled={!host.isLive.value} onClick={onRemove}>
            Remove…
          </Button>
        )}
      </div>
    </li>
  );
}

function Verdict({ word, isGood }: { word: string | null; isGood: boolean }) {
  return (
    <span class={isGood ? "good" : word ? "bad" : "muted"}>{capitalised(word ?? "none")}</span>
  );
}
