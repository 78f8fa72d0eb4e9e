import { ChevronLeft, GitMerge } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { Changes } from "../changes/Changes";
import { Merge } from "../changes/Merge";
import { NodeBanner } from "../cluster/Absence";
import { canReach, isUnplaced, placeOf } from "../cluster/placement";
import type { Session } from "../protocol/schema";
import { href } from "../routes";
import { hasNews, WaitingForHosts } from "../shell/WaitingForHosts";
import type { Host } from "../state/host";
import { costOf, joined, lastPart } from "../ui/format";
import { lazy } from "../ui/lazy";
import { useIsPageVisible, useLoaded, useTitle } from "../ui/hooks";
import { Badge, Screen } from "../ui/parts";
import { WhenLoaded } from "../ui/states";
import { Details } from "./Details";
import { SessionActions } from "./SessionActions";
import { Ties } from "./Ties";
import { statusOf } from "./status";

const Conversation = lazy(async () => (await import("../conversation/Conversation")).Conversation);

export interface SessionProps {
  host: Host;
  session: Session;
}

export function SessionScreen({ host, id, tab = "" }: { host: Host; id: string; tab?: string }) {
  const listed = host.sessions.value?.get(id);
  // The feed lacks a session that was removed, or that was started a moment ago.
  const fetched = useLoaded(
    async () => listed ?? host.call("session", { session: id, brief: true }),
    id,
    !listed,
  );
  const session = listed ?? fetched.value;
  if (!hasNews(host))
    return (
      <Screen title="Session">
        <WaitingForHosts among={[host]} what="the session" />
      </Screen>
    );
  if (!session)
    return (
      <Screen title="Session">
        <WhenLoaded loaded={fetched} what="the session">
          {() => null}
        </WhenLoaded>
      </Screen>
    );

  const Tab =
    tab === "changes"
      ? Changes
      : tab === "merge"
        ? Merge
        : tab === "details"
          ? Details
          : Conversation;
  return (
    <>
      <Header host={host} session={session} tab={tab} />
      <Ties host={host} session={session} />
      <NodeBanner host={host} session={session} />
      <Tab host={host} session={session} />
    </>
  );
}

export const canMerge = ({ host, session }: SessionProps) =>
  host.can("control") && session.status !== "archived" && !session.in_place && !isUnplaced(session);

/** A finish counts as seen once its session is open on a page that is visible. */
function useMarkSeen({ host, session }: SessionProps) {
  const { id, unseen, finished_seq: seq } = session;
  const isDue = useIsPageVisible() && unseen && canReach(host, session);
  useEffect(() => {
    // If this fails the session merely stays unseen, which needs no message.
    if (isDue) host.call("mark_seen", { session: id, seq }).catch(() => undefined);
  }, [host, id, isDue, seq]);
}

function Header({ host, session, tab }: SessionProps & { tab: string }) {
  useTitle(session.name);
  useMarkSeen({ host, session });
  const { label, tone } = statusOf(session);
  const link = (path: string) => ({
    href: href("sessions", host.id, session.id, ...(path ? [path] : [])),
    "aria-current": path === tab ? ("page" as const) : undefined,
  });
  return (
    <header class="session-header">
      <div class="row">
        <a class="button quiet icon-only back" href={href("sessions")} aria-label="All sessions">
          <ChevronLeft size={22} />
        </a>
        <div class="grow">
          <h1 class="truncated" tabIndex={-1}>
            {session.name}
          </h1>
          <p class="hint truncated">
            {joined(
              placeOf(session),
              lastPart(session.repo),
              session.agent,
              session.rounds !== null && session.rounds > 0 && `round ${session.rounds}`,
              session.sandbox && "sandboxed",
              costOf(session),
            )}
          </p>
        </div>
        <span role="status">
          <Badge tone={host.isLive.value ? tone : "muted"}>{label}</Badge>
        </span>
        {host.can("control") && session.status !== "archived" && (
          <SessionActions host={host} session={session} />
        )}
      </div>
      <nav aria-label="Session">
        <a {...link("")}>Conversation</a>
        <a {...link("changes")}>Changes</a>
        {canMerge({ host, session }) && (
          <a {...link("merge")}>
            <GitMerge size={15} /> Merge
          </a>
        )}
        <a {...link("details")}>Details</a>
      </nav>
    </header>
  );
}
