import { useId } from "preact/hooks";
import { placeOf } from "../cluster/placement";
import type { Approval } from "../protocol/schema";
import { href } from "../routes";
import type { Host } from "../state/host";
import { hosts } from "../state/hosts";
import { capitalised, joined, lastPart, onOneLine, revealed, spaced } from "../ui/format";
import { Age, Badge } from "../ui/parts";
import type { Tone } from "../ui/states";
import { Answers } from "./Answers";
import { RequestContent } from "./RequestContent";

const RISK_TONES: Record<string, Tone> = {
  read_only: "good",
  edit: "busy",
  execute: "busy",
  destructive: "bad",
  sensitive: "bad",
};

function wishOf({ kind, tool, summary }: Approval): string {
  if (kind === "question") return "has a question";
  if (kind === "plan") return "proposes a plan";
  if (kind === "network") return `wants to connect to ${onOneLine(summary)}`;
  return `wants to use ${onOneLine(tool)}`;
}

export function RequestCard({
  host,
  request,
  position,
}: {
  host: Host;
  request: Approval;
  position: number;
}) {
  const titleId = useId();
  const { kind, risk } = request;
  const hasRisk = kind === "tool" || kind === "network";
  const session = host.sessions.value?.get(request.session);
  const repo = onOneLine(lastPart(session?.repo ?? null));
  return (
    <article class="card stack request" aria-labelledby={titleId}>
      <header class="row top">
        <div class="grow">
          <h2 id={titleId}>
            <a href={href("sessions", host.id, request.session)}>
              {onOneLine(request.session_name)}
            </a>{" "}
            <span>{wishOf(request)}</span>
          </h2>
          <p class="hint">
            {joined(hosts.value.length > 1 && host.name, placeOf(session), repo, request.agent)} ·{" "}
            <Age stamp={request.requested_at} />
          </p>
        </div>
        {hasRisk && (
          <Badge tone={RISK_TONES[risk] ?? "attention"}>
            <span class="visually-hidden">Risk: </span>
            {risk === "unknown" ? "Unknown risk" : capitalised(spaced(risk))}
          </Badge>
        )}
      </header>
      {kind !== "question" && kind !== "network" && (
        <RequestContent request={request} worktree={session?.worktree} />
      )}
      {request.reason && (
        <p class="prewrap">
          <span class="muted">The agent says: </span>
          {revealed(request.reason)}
        </p>
      )}
      {hasRisk && (request.asks_because ?? request.no_rule_because) && (
        <details class="hint">
          <summary>Why Nucleic asks</summary>
          {request.asks_because && <p>{onOneLine(request.asks_because)}</p>}
          {request.no_rule_because && (
            <p>No rule can be saved: {onOneLine(request.no_rule_because)}</p>
          )}
        </details>
      )}
      <Answers host={host} request={request} position={position} />
    </article>
  );
}
