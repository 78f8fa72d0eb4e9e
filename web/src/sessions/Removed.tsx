import { Archive } from "lucide-preact";
import { useState } from "preact/hooks";
import { href } from "../routes";
import { useHostChoice } from "../shell/WaitingForHosts";
import type { Host } from "../state/host";
import { Button } from "../ui/controls";
import { joined, lastPart } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { Age, Screen } from "../ui/parts";
import { Empty, WhenLoaded } from "../ui/states";
import { RestoreButton } from "./RestoreButton";

const ROWS_PER_STEP = 50;

export function Removed() {
  const { host, chooser, fallback } = useHostChoice("view", "the removed sessions");
  return (
    <Screen title="Removed sessions" actions={chooser}>
      {host ? <Rows host={host} /> : fallback}
    </Screen>
  );
}

function Rows({ host }: { host: Host }) {
  const [shown, setShown] = useState(ROWS_PER_STEP);
  const load = async () =>
    (await host.call("sessions", { status: "archived" })).sort((a, b) =>
      (a.updated_at ?? "") < (b.updated_at ?? "") ? 1 : -1,
    );
  const loaded = useLoaded(load, host.id, host.sessions.value?.size);
  return (
    <WhenLoaded loaded={loaded} what="the removed sessions">
      {(sessions) =>
        sessions.length ? (
          <>
            <ul class="card rows">
              {sessions.slice(0, shown).map((session) => (
                <li key={session.id} class="row with-button">
                  <a class="list-row grow" href={href("sessions", host.id, session.id)}>
                    <b class="truncated">{session.name}</b>
                    <span class="truncated">{session.prompt?.slice(0, 200)}</span>
                    <span class="hint truncated">
                      <Age stamp={session.updated_at} /> ·{" "}
                      {joined(session.landed && "landed", lastPart(session.repo), session.agent)}
                    </span>
                  </a>
                  <RestoreButton host={host} session={session} />
                </li>
              ))}
            </ul>
            {sessions.length > shown && (
              <Button onClick={() => setShown(shown + ROWS_PER_STEP)}>Show more</Button>
            )}
          </>
        ) : (
          <Empty icon={Archive} title="No session has been removed">
            <p>A removed session keeps its conversation, and can be restored from here.</p>
          </Empty>
        )
      }
    </WhenLoaded>
  );
}
