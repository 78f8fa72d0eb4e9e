import { FileCheck, RefreshCw } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Absent } from "../cluster/Absence";
import { canReach, isAtHand } from "../cluster/placement";
import type { Diff } from "../protocol/schema";
import { route, setQuery } from "../routes";
import type { SessionProps } from "../sessions/SessionScreen";
import { isInTurn } from "../sessions/status";
import { Button, Select } from "../ui/controls";
import { useIsPageVisible, useLoaded } from "../ui/hooks";
import { Empty, WhenLoaded } from "../ui/states";
import { CheckButton } from "./Check";
import { CommentDialog, CommentsButton, useComments } from "./Comments";
import { DiffView } from "./DiffView";
import type { Target } from "./selection";
import { UpdateButton } from "./Update";

const UNSEEN = "unseen";

export function Changes({ host, session }: SessionProps) {
  /** This is a turn's number, UNSEEN, or empty for all turns. */
  const which = route.value.query.get("turn") ?? "";
  const [unseen, turn] = [which === UNSEEN, Number(which) || null];
  // While its node cannot be asked, the diff that is on the screen stays there.
  const load = () =>
    isAtHand(session)
      ? host.call("diff", { session: session.id, turn, unseen, binary: false })
      : new Promise<Diff>(() => undefined);
  const [refreshes, setRefreshes] = useState(0);
  // The files are read again when a turn starts or ends, and after a rewind, a merge or a broken link.
  const version = [
    session.status,
    session.turns,
    session.lines_added,
    session.lines_removed,
    session.landed_commit,
    isInTurn(session) || session.seq,
    canReach(host, session),
    refreshes,
  ].join();
  const loaded = useLoaded(load, which, version);
  const shared = { host, session };
  const markSeen = useSeenOnLeaving(shared, loaded.value);
  const comments = useComments(shared);
  const [target, setTarget] = useState<Target>();
  const isPresent = session.status !== "archived";

  const turns = Array.from(
    { length: session.turns ?? 0 },
    (_, index) => [String(index + 1), `Turn ${index + 1}`] as const,
  );
  const chooser = (
    <>
      <Button
        kind="quiet"
        icon={RefreshCw}
        aria-label="Refresh"
        title="Refresh"
        disabled={!canReach(host, session)}
        onClick={() => setRefreshes(refreshes + 1)}
      />
      <Select
        label="Which changes"
        value={which}
        onChange={(value) => setQuery("turn", value)}
        options={[
          ["", "All turns"],
          ...(isPresent ? [[UNSEEN, "Since I last looked"] as const] : []),
          ...turns,
        ]}
      />
    </>
  );
  return (
    <>
      {loaded.value?.files.length ? (
        <>
          {!turn && isInTurn(session) && isAtHand(session) && (
            <p class="banner busy">
              The agent is still working, so these changes may be out of date.
            </p>
          )}
          <DiffView
            key={which}
            diff={loaded.value}
            comments={comments}
            onComment={
              isPresent && isAtHand(session) && host.can("control") ? setTarget : undefined
            }
          >
            {chooser}
          </DiffView>
        </>
      ) : !isAtHand(session) ? (
        <div class="scroller">
          <Absent session={session} what="its changes" />
        </div>
      ) : (
        <>
          <div class="toolbar">{chooser}</div>
          <div class="scroller">
            <div class="column">
              <WhenLoaded loaded={loaded} what="the changes">
                {() => (
                  <NoChanges which={which} hasLanded={session.landed} onReload={loaded.reload} />
                )}
              </WhenLoaded>
            </div>
          </div>
        </>
      )}
      {isPresent && isAtHand(session) && (
        <div class="review-bar" role="group" aria-label="Review">
          <CheckButton {...shared} />
          <UpdateButton {...shared} />
          <CommentsButton {...shared} comments={comments} onSent={markSeen} />
        </div>
      )}
      {target && (
        <CommentDialog
          {...shared}
          target={target}
          onAdded={comments.refresh}
          onClose={() => setTarget(undefined)}
        />
      )}
    </>
  );
}

/**
 * The files count as seen when the user leaves them. Marked on arrival, they would leave nothing
 * for "Since I last looked". The function that this returns marks them at once.
 */
function useSeenOnLeaving({ host, session }: SessionProps, diff?: Diff) {
  const isWhole = useIsPageVisible() && !route.value.query.get("paths");
  const mark = useRef<() => void>(undefined);
  if (isWhole && diff?.snapshot) {
    const args = { session: session.id, seq: diff.seq, snapshot: diff.snapshot };
    // If this fails the files merely stay unseen, which needs no message.
    mark.current = () => void host.call("mark_seen", args).catch(() => undefined);
  }
  useEffect(() => {
    const leave = () => mark.current?.();
    addEventListener("pagehide", leave);
    return () => {
      removeEventListener("pagehide", leave);
      leave();
    };
  }, []);
  return () => mark.current?.();
}

function NoChanges(props: { which: string; hasLanded: boolean | null; onReload: () => void }) {
  const other = "Choose a turn above to see what it changed.";
  const [title, text] =
    props.which === UNSEEN
      ? ["Nothing has changed since you last looked", "Choose All turns above to see all its work."]
      : props.which
        ? [`Turn ${props.which} changed no files`, other]
        : props.hasLanded
          ? ["All of its work has landed", other]
          : ["No changes yet", "The files that the agent changes appear here."];
  return (
    <Empty icon={FileCheck} title={title}>
      <p>{text}</p>
      <Button onClick={props.onReload}>Look again</Button>
    </Empty>
  );
}
