import type { SessionProps } from "../sessions/SessionScreen";
import { watchText } from "../sessions/status";
import { Button } from "../ui/controls";
import { useAction } from "../ui/hooks";
import { OutsideLink } from "../ui/parts";

/** How the watch on the session's pull request stands, for as long as it has not simply ended. */
export function WatchCard({ host, session }: SessionProps) {
  const { isRunning, run } = useAction();
  const title = watchText(session);
  if (!title) return null;
  const disabled = isRunning || !host.isLive.value;
  const call = (operation: "resume" | "stop_watch") =>
    run(async () => {
      await host.call(operation, { session: session.id });
    });
  const canResume = session.watch === "paused" || session.watch === "ended";
  return (
    <section class="card stack" aria-label="Watch">
      <h2>{title}</h2>
      {session.watch_url && <OutsideLink url={session.watch_url} />}
      {session.watch_reason && <p>{session.watch_reason}</p>}
      {session.watch_fix && !canResume && <p class="advice">Next: {session.watch_fix}</p>}
      <div class="actions">
        <Button disabled={disabled} onClick={() => call("stop_watch")}>
          Stop watching
        </Button>
        {canResume && (
          <Button disabled={disabled} onClick={() => call("resume")}>
            Go on watching
          </Button>
        )}
      </div>
    </section>
  );
}
