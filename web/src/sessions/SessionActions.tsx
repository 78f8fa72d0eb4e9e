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
            {isInTurn(session) && (
              <Button
                icon={CirclePause}
                onClick={() => call("interrupt", `Interrupted ${session.name}.`)}
              >
                Interrupt this turn
              </Button>
            )}
            {canResume(session) && (
              <Button icon={Play} onClick={() => setDialog("resume")}>
                Resume…
              </Button>
            )}
            {session.status !== "stopped" && (
              <Button
                icon={Square}
                onClick={() => call("kill", `Stopped ${session.name}. Its work is kept.`)}
              >
                Stop the agent
              </Button>
            )}
            {Boolean(session.turns) && (
              <Button icon={History} onClick={() => setDialog("rewind")}>
                Rewind the files…
              </Button>
            )}
            <Button icon={GitFork} onClick={() => setDialog("fork")}>
              Fork…
            </Button>
            <Button icon={ArrowRightLeft} onClick={() => setDialog("handoff")}>
              Hand over to another agent…
            </Button>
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
