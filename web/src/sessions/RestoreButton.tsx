import { ArchiveRestore } from "lucide-preact";
import { isUnplaced } from "../cluster/placement";
import { go } from "../routes";
import { announce } from "../state/toasts";
import { Button } from "../ui/controls";
import { useAction } from "../ui/hooks";
import type { SessionProps } from "./SessionScreen";

export function RestoreButton({ host, session }: SessionProps) {
  const { isRunning, run } = useAction();
  const restore = async () => {
    const { id, name } = await host.call("restore", { session: session.id });
    announce(`Restored ${name}.`);
    go("sessions", host.id, id);
  };
  return host.can("control") && !isUnplaced(session) ? (
    <Button
      icon={ArchiveRestore}
      aria-label={`Restore ${session.name}`}
      isBusy={isRunning}
      disabled={!host.isLive.value}
      onClick={() => run(restore)}
    >
      Restore
    </Button>
  ) : null;
}
