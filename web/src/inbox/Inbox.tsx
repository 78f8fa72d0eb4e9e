import { CircleCheck, CloudOff } from "lucide-preact";
import { isCutOff, wasAtWork } from "../cluster/placement";
import { href } from "../routes";
import { SessionRows } from "../sessions/SessionRows";
import { groupOf } from "../sessions/status";
import { hasNews, WaitingForHosts } from "../shell/WaitingForHosts";
import { allRequests, allSessions, hosts } from "../state/hosts";
import { plural } from "../ui/format";
import { lazy } from "../ui/lazy";
import { Screen } from "../ui/parts";
import { Empty } from "../ui/states";
import { useWorkflowLists, workflowsOf } from "../workflows/rereading";
import { RequestCard } from "./RequestCard";

const REQUESTS_MAX = 20;
const SESSIONS_MAX = 8;

const Workflows = lazy(
  async () => (await import("../workflows/WorkflowRows")).InboxWorkflows,
  () => null,
);

export function Inbox() {
  useWorkflowLists(false);
  if (!hosts.value.some(hasNews))
    return (
      <Screen title="Inbox">
        <WaitingForHosts what="the inbox" />
      </Screen>
    );
  const requests = allRequests.value;
  return (
    <Screen title="Inbox">
      {requests.slice(0, REQUESTS_MAX).map(({ host, request }, position) => (
        <RequestCard key={host.id + request.id} host={host} request={request} position={position} />
      ))}
      {requests.length > REQUESTS_MAX && (
        <p class="hint">{requests.length - REQUESTS_MAX} more will appear as you answer these.</p>
      )}
      {!requests.length && <NoRequests />}
      {hosts.value.some((host) => workflowsOf(host).length) && <Workflows />}
      <Sessions group="stuck" title="Needs attention" />
      <Sessions group="ready" title="Ready to review" />
    </Screen>
  );
}

function NoRequests() {
  const working = allSessions.value.filter(({ session }) => groupOf(session) === "working").length;
  const areHostsLive = hosts.value.every((host) => host.isLive.value);
  if (
    !areHostsLive ||
    allSessions.value.some(({ session }) => isCutOff(session) && wasAtWork(session))
  ) {
    return (
      <Empty icon={CloudOff} title="No known requests">
        <p>
          A {areHostsLive ? "node" : "host"} is out of reach, so its agents may be waiting. This
          page keeps trying.
        </p>
      </Empty>
    );
  }
  return (
    <Empty icon={CircleCheck} title="No requests are waiting">
      <p>
        {working > 0 && `${plural(working, "session")} ${working === 1 ? "is" : "are"} working. `}
        When an agent asks for something, it appears here.
      </p>
      {!working && hosts.value.some((host) => host.can("control")) && (
        <a class="button" href={href("new")}>
          Start a session
        </a>
      )}
    </Empty>
  );
}

function Sessions({ group, title }: { group: ReturnType<typeof groupOf>; title: string }) {
  const sessions = allSessions.value.filter(({ session }) => groupOf(session) === group);
  return sessions.length ? (
    <>
      <SessionRows
        title={title}
        sessions={sessions.slice(0, SESSIONS_MAX)}
        total={sessions.length}
      />
      {sessions.length > SESSIONS_MAX && <a href={href("sessions")}>See all {sessions.length}</a>}
    </>
  ) : null;
}
