import { WifiOff } from "lucide-preact";
import { href } from "../routes";
import type { Host } from "../state/host";
import { hosts } from "../state/hosts";
import { isOutdated } from "../state/service-worker";

/** Says on every screen which hosts are not live, so that old news is never taken for the present. */
export function LinkBanners() {
  return (
    <div role="status">
      {isOutdated.value && (
        <p class="banner busy">
          <span class="grow">Nucleic was upgraded.</span>
          <button type="button" onClick={() => location.reload()}>
            Load the new page
          </button>
        </p>
      )}
      {hosts.value.map((host) => (
        <LinkBanner key={host.id} host={host} />
      ))}
    </div>
  );
}

function LinkBanner({ host }: { host: Host }) {
  const isRevoked = host.connection.state.value === "revoked";
  const hasOldNews = host.sessions.value !== null;
  if (host.isLive.value || !(hasOldNews || host.problem.value)) return null;
  return (
    <p class={`banner ${isRevoked ? "bad" : "attention"}`}>
      <WifiOff size={16} />
      {isRevoked ? (
        <span class="grow">
          <b>This device was revoked</b> on {host.name}.
        </span>
      ) : (
        <span class="grow">
          <b>Not live.</b> Reconnecting to {host.name}…
        </span>
      )}
      <a href={href(isRevoked ? "pair" : "settings")}>{isRevoked ? "Pair again" : "Details"}</a>
    </p>
  );
}
