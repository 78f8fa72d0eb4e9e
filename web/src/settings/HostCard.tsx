import { useEffect, useState } from "preact/hooks";
import { pause } from "../protocol/connection";
import { href } from "../routes";
import type { Host } from "../state/host";
import { forget } from "../state/hosts";
import { Button } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { localTime } from "../ui/format";
import { Badge, Facts } from "../ui/parts";
import { Problem } from "../ui/states";

const SCOPES = {
  view: "view",
  approve: "view and answer requests",
  control: "view, answer and control sessions",
};
const UNPAIR_WAIT_MS = 3_000;

export function HostCard({ host }: { host: Host }) {
  const [isForgetting, setForgetting] = useState(false);
  const [isLive, problem, device, link] = [
    host.isLive.value,
    host.problem.value,
    host.device.value,
    host.connection.details.value,
  ];
  const isRevoked = host.connection.state.value === "revoked";
  useEffect(() => {
    // A push may have failed since the link opened.
    host.call("device", {}).then(
      (fresh) => (host.device.value = fresh),
      () => undefined,
    );
  }, [host]);
  const unpair = async () => {
    // The host cuts the link as it revokes the device, so its answer may never come.
    if (isLive)
      await Promise.race([host.call("unpair", {}).catch(() => undefined), pause(UNPAIR_WAIT_MS)]);
    await forget(host);
  };
  return (
    <section class="card stack">
      <div class="row">
        <h3 class="grow">{host.name}</h3>
        <Badge tone={isLive ? "good" : isRevoked ? "bad" : "attention"}>
          {isLive ? "Live" : isRevoked ? "Revoked" : "Not live"}
        </Badge>
      </div>
      {problem && (
        <Problem
          failure={problem}
          onRetry={isRevoked ? undefined : () => host.connection.reconnect()}
        />
      )}
      <Facts
        facts={{
          Address: isLive ? link?.address : host.saved.addresses.join("\n"),
          Version: link?.version,
          "This device": device && `${device.name}, paired ${localTime(device.paired_at)}`,
          "It may": !isRevoked && link && SCOPES[link.scope],
          Notifications:
            device &&
            (!device.push_allowed
              ? "Turned off on the host, by push under [web]"
              : (device.push_problem ?? (device.push_endpoint ? "On" : "Off"))),
        }}
      />
      <div class="actions">
        {!isRevoked && (
          <a class="button" href={href("cluster", host.id)}>
            Cluster
          </a>
        )}
        <Button onClick={() => setForgetting(true)}>Forget this host…</Button>
      </div>
      {isForgetting && (
        <Confirm
          title={`Forget ${host.name}?`}
          verb="Forget"
          isDangerous
          onConfirm={unpair}
          onClose={() => setForgetting(false)}
        >
          <p>This device will need a new code to reach it again. Its sessions go on.</p>
          {!isLive && !isRevoked && (
            <p>
              The host is out of reach, so also revoke this device there.{" "}
              <code>nucleic devices</code> lists it.
            </p>
          )}
        </Confirm>
      )}
    </section>
  );
}
