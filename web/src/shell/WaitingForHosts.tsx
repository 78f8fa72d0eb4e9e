import { Server } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Scope } from "../protocol/channel";
import type { Host } from "../state/host";
import { hosts } from "../state/hosts";
import { Select } from "../ui/controls";
import { Empty, Loading, Problem } from "../ui/states";

/** Stands in for a screen's content until one of these hosts has answered. */
export function WaitingForHosts({ among = hosts.value, what }: { among?: Host[]; what: string }) {
  const failed = among.flatMap(({ problem, connection }) =>
    problem.value ? (
      <Problem
        failure={problem.value}
        onRetry={connection.state.value === "revoked" ? undefined : () => connection.reconnect()}
      />
    ) : (
      []
    ),
  );
  return failed.length === among.length ? <>{failed}</> : <Loading what={what} />;
}

export const hasNews = (host: Host) => host.sessions.value !== null;

/** For a screen that shows one host at a time. `fallback` is what to show while there is no `host`. */
export function useHostChoice(scope: Scope, what: string) {
  const [chosenId, setChosenId] = useState("");
  const able = hosts.value.filter((host) => hasNews(host) && host.can(scope));
  const host = able.find(({ id }) => id === chosenId) ?? able[0];
  const options = able.map(({ id, name }) => [id, name] as const);
  return {
    host,
    chooser: host && able.length > 1 && (
      <Select label="Host" value={host.id} options={options} onChange={setChosenId} />
    ),
    fallback: hosts.value.some(hasNews) ? (
      <Empty icon={Server} title="This device may not do that">
        <p>
          Pair it again with <code>nucleic pair --scope {scope}</code>.
        </p>
      </Empty>
    ) : (
      <WaitingForHosts what={what} />
    ),
  };
}
