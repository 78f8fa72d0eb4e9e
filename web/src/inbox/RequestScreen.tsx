import { CircleCheck } from "lucide-preact";
import { resolutionText } from "../conversation/wording";
import type { SessionEvent } from "../protocol/schema";
import { href } from "../routes";
import { WaitingForHosts } from "../shell/WaitingForHosts";
import type { Host } from "../state/host";
import { allRequests } from "../state/hosts";
import { useLoaded } from "../ui/hooks";
import { Screen } from "../ui/parts";
import { Empty, WhenLoaded } from "../ui/states";
import { RequestCard } from "./RequestCard";

/** One request, as a notification opens it. */
export function RequestScreen({ host, id }: { host: Host; id: string }) {
  const request = host.requests.value.find((each) => each.id === id);
  return (
    <Screen title="Request">
      {request ? (
        <RequestCard host={host} request={request} position={0} />
      ) : host.isLive.value ? (
        <Settled host={host} id={id} />
      ) : (
        <WaitingForHosts among={[host]} what="the request" />
      )}
    </Screen>
  );
}

function Settled({ host, id }: { host: Host; id: string }) {
  const session = id.replace(/-\d+$/, "");
  const waiting = allRequests.value.length;
  const loaded = useLoaded(() => whatBecameOf(host, session, id), id);
  return (
    <WhenLoaded loaded={loaded} what="the request">
      {(text) => (
        <Empty icon={CircleCheck} title="This request is no longer waiting">
          <p>{text}</p>
          <div class="actions">
            <a class="button" href={href("sessions", host.id, session)}>
              Open the session
            </a>
            <a class="button primary" href={href()}>
              {waiting ? `Inbox (${waiting} waiting)` : "Inbox"}
            </a>
          </div>
        </Empty>
      )}
    </WhenLoaded>
  );
}

async function whatBecameOf(host: Host, session: string, id: string): Promise<string> {
  const [, after] = await host.call("start", { session, after: 0, last: 1_000 });
  const [lines] = await host.call("stored", { session, after, coalesced: true });
  for (const event of lines.map((line) => JSON.parse(line) as SessionEvent)) {
    if (event.kind === "approval_resolved" && event.id === id) return resolutionText(event);
  }
  return "The session's conversation shows what became of it.";
}
