import { Network, RefreshCw } from "lucide-preact";
import { useState } from "preact/hooks";
import { Failure } from "../protocol/failure";
import type { ClusterNode } from "../protocol/schema";
import { href } from "../routes";
import type { Host } from "../state/host";
import { announce } from "../state/toasts";
import { Button } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { Objection } from "../ui/Objection";
import { capitalised, joined, plural } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { Badge, Screen } from "../ui/parts";
import { Empty, WhenLoaded, type Tone } from "../ui/states";

const TONES: Record<string, Tone | undefined> = {
  ready: "good",
  starting: "busy",
  failed: "bad",
  unreachable: "bad",
};

export function Nodes({ host }: { host: Host }) {
  const [dialog, setDialog] = useState<"up" | "down">();
  const [refreshes, setRefreshes] = useState(0);
  const refresh = () => setRefreshes((number) => number + 1);
  // Only `cluster_up` asks the nodes about their agents.
  const [asked, setAsked] = useState<ClusterNode[]>([]);
  // Each reading asks every node, so it is repeated only when a session gives a reason to.
  const placed = [...(host.sessions.value?.values() ?? [])].filter((each) => each.cluster);
  const changes = new Set(placed.map((each) => [each.host, each.health].join()));
  const version = [placed.length, ...[...changes].sort(), host.isLive.value, refreshes].join();
  const loaded = useLoaded(() => host.call("cluster_status", {}), host.id, version);
  const [isUp, disabled] = [Boolean(loaded.value?.length), !host.isLive.value];
  const shared = { host, onClose: () => setDialog(undefined) };

  if (loaded.failure?.code === "unsupported_command")
    return (
      <Screen title="Cluster">
        <Empty icon={Network} title={`${host.name} has a version of Nucleic without clusters`}>
          <p>Upgrade Nucleic on it. Its sessions work in the page meanwhile.</p>
        </Empty>
      </Screen>
    );
  return (
    <Screen
      title="Cluster"
      actions={
        <Button
          kind="quiet"
          icon={RefreshCw}
          aria-label="Refresh"
          title="Refresh"
          disabled={disabled}
          onClick={refresh}
        />
      }
    >
      <WhenLoaded loaded={loaded} what="the nodes">
        {(nodes) =>
          isUp ? (
            <ul class="card rows" aria-label="Nodes">
              {nodes.map((node) => (
                <NodeRow
                  key={node.id}
                  node={node}
                  agents={asked.find(({ id }) => id === node.id)?.agents}
                />
              ))}
            </ul>
          ) : (
            <Empty icon={Network} title="The cluster is not up">
              <p>With a Nomad cluster, {host.name} can run its sessions on other machines.</p>
            </Empty>
          )
        }
      </WhenLoaded>
      {loaded.value && host.can("control") && (
        <div class="actions">
          {isUp && (
            <Button disabled={disabled} onClick={() => setDialog("down")}>
              Take it down…
            </Button>
          )}
          <Button
            kind={isUp ? undefined : "primary"}
            disabled={disabled}
            onClick={() => setDialog("up")}
          >
            {isUp ? "Bring it up again…" : "Bring it up…"}
          </Button>
          {isUp && (
            <a class="button primary" href={href("new")}>
              Start a session
            </a>
          )}
        </div>
      )}
      {dialog === "up" && (
        <Confirm
          title="Bring the cluster up?"
          verb="Bring it up"
          disabled={disabled}
          onConfirm={() => host.call("cluster_up", {}).then(setAsked).finally(refresh)}
          onClose={shared.onClose}
        >
          <p>Nomad runs Nucleic's service on each node, and {host.name} is paired with them.</p>
        </Confirm>
      )}
      {dialog === "down" && <DownDialog {...shared} onDone={refresh} />}
    </Screen>
  );
}

function NodeRow({ node, agents }: { node: ClusterNode; agents?: ClusterNode["agents"] }) {
  const { status, sessions, working, problem } = node;
  const logins = Object.entries(agents ?? {}).map(([name, isLoggedIn]) =>
    isLoggedIn === false ? `${name} (not logged in)` : name,
  );
  return (
    <li class="list-row">
      <span class="row">
        <b class="truncated grow">{node.node}</b>
        <Badge tone={TONES[status] ?? "attention"}>{capitalised(status)}</Badge>
      </span>
      <span class="hint">
        {joined(
          sessions !== null && plural(sessions, "session"),
          Boolean(working) && `${working ?? 0} at work`,
          agents && (logins.join(", ") || "no agent is installed"),
        )}
      </span>
      {problem && <span class="prewrap">{problem}</span>}
    </li>
  );
}

function DownDialog(props: { host: Host; onDone: () => void; onClose: () => void }) {
  const { host, onDone, onClose } = props;
  const [objection, setObjection] = useState<Failure>();
  const [force, setForce] = useState(false);
  const takeDown = async () => {
    try {
      await host.call("cluster_down", { force });
    } catch (error) {
      const failure = Failure.from(error);
      if (force || failure.code !== "sessions_busy") throw failure;
      setObjection(failure);
      return false;
    }
    announce("The cluster is down.");
    onDone();
    return true;
  };
  return (
    <Confirm
      title="Take the cluster down?"
      verb="Take it down"
      isDangerous
      disabled={!host.isLive.value || (objection && !force)}
      onConfirm={takeDown}
      onClose={onClose}
    >
      <p>
        This fetches each session's work to {host.name}, and stops Nucleic on the nodes. They keep
        their sessions for when the cluster is up again.
      </p>
      {objection && (
        <Objection
          failure={objection}
          label="Stop those sessions"
          isOverruled={force}
          onChange={setForce}
        />
      )}
    </Confirm>
  );
}
