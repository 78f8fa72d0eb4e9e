import { FileDiff, GitFork, History } from "lucide-preact";
import { canReach } from "../cluster/placement";
import { href } from "../routes";
import { canFork } from "../sessions/ForkDialog";
import type { SessionProps } from "../sessions/SessionScreen";
import { isInTurn } from "../sessions/status";
import type { Entry } from "./entries";

export interface TurnAction {
  action: "fork" | "rewind";
  turn: number;
}

interface Props extends SessionProps {
  entry: Extract<Entry, { type: "turn_end" }>;
  onChoose: (chosen: TurnAction) => void;
}

export function TurnEnd({ host, session, entry: { turn, files, hasCheckpoint }, onChoose }: Props) {
  if (turn === null) return null;
  const isOffered = hasCheckpoint && canFork({ host, session });
  return (
    <div class="entry turn-end" role="group" aria-label={`The end of turn ${turn}`}>
      {files > 0 && (
        <a href={`${href("sessions", host.id, session.id, "changes")}?turn=${turn}`}>
          <FileDiff size={15} /> See what turn {turn} changed
        </a>
      )}
      {isOffered && (
        <span>
          <button
            type="button"
            disabled={!canReach(host, session)}
            onClick={() => onChoose({ action: "fork", turn })}
          >
            <GitFork size={15} /> Fork from here
          </button>
          <button
            type="button"
            disabled={!canReach(host, session) || isInTurn(session)}
            onClick={() => onChoose({ action: "rewind", turn })}
          >
            <History size={15} /> Rewind to here
          </button>
        </span>
      )}
    </div>
  );
}
