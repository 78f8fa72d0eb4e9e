import {
  ArrowRightLeft,
  CirclePause,
  Ellipsis,
  GitFork,
  History,
  Play,
  Square,
  Trash2,
} from "lucide-preact";
import { useState } from "preact/hooks";
import { isAtHand, isCutOff, isUnplaced } from "../cluster/placement";
import { announce } from "../state/toasts";
import { Button } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { useAction } from "../ui/hooks";
import { ForkDialog } from "./ForkDialog";
import { HandoffDialog } from "./HandoffDialog";
import { RemoveDialog } from "./RemoveDialog";
import { canResume, ResumeDialog } from "./ResumeDialog";
import { RewindDialog } from "./RewindDialog";
import type { SessionProps } from "./SessionScreen";
import { isInTurn } from "./status";

export function SessionActions({ host, session }: SessionProps) {
  const [dialog, setDialog] = useState<
    "menu" | "resume" | "rewind" | "fork" | "handoff" | "remove"
  >();
  const { isRunning, run } = useAction();
  const shared = { host, session, onClose: () => setDialog(undefined) };
  const isThere = isAtHand(session);
  // A node that was asked to start it, and has not answered, cannot be asked to stop it.
  const canStop = isUnplaced(session)
    ? session.status === "queued" && (!session.host || session.stage === "transfer")
    : isThere && session.status !== "stopped";
  const call = (op: "interrupt" | "kill", done: string) => {
    shared.onClose();
    run(() => host.call(op, { session: session.id }).then(() => announce(done)));
  };
  return (
    <>
      <Button
        kind="quiet"
        icon={Ellipsis}
        aria-label="Actions"
        isBusy={isRunning}
        disabled={!host.isLive.value}
        onClick={() => setDialog("menu")}
      />
      {dialog === "menu" && (
        <Dialog title={session.name} onClose={shared.onClose}>
          <div class="menu">
            {isThere && isInTurn(session) && (
              <Button
                icon={CirclePause}
                onClick={() => call("interrupt", `Interrupted ${session.name}.`)}
              >
                Interrupt this turn
              </Button>
            )}
            {canResume(session) && !isCutOff(session) && (
              <Button icon={Play} onClick={() => setDialog("resume")}>
                Resume…
              </Button>
            )}
            {canStop && (
              <Button
                icon={Square}
                onClick={() =>
                  call("kill", `Stopped ${session.name}.${isThere ? " Its work is kept." : ""}`)
                }
              >
                {isThere ? "Stop the agent" : "Take it out of the queue"}
              </Button>
            )}
            {isThere && Boolean(session.turns) && (
              <Button icon={History} onClick={() => setDialog("rewind")}>
                Rewind the files…
              </Button>
            )}
            {isThere && (
              <>
                <Button icon={GitFork} onClick={() => setDialog("fork")}>
                  Fork…
                </Button>
                <Button icon={ArrowRightLeft} onClick={() => setDialog("handoff")}>
                  Hand over to another agent…
                </Button>
              </>
            )}
            <Button icon={Trash2} onClick={() => setDialog("remove")}>
              Remove…
            </Button>
          </div>
        </Dialog>
      )}
      {dialog === "resume" && <ResumeDialog {...shared} />}
      {dialog === "rewind" && <RewindDialog {...shared} />}
      {dialog === "fork" && <ForkDialog {...shared} />}
      {dialog === "handoff" && <HandoffDialog {...shared} />}
      {dialog === "remove" && <RemoveDialog {...shared} />}
    </>
  );
}
