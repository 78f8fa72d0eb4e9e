import { useState } from "preact/hooks";
import type { Host } from "../state/host";
import { announce } from "../state/toasts";
import { Button } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { revealed } from "../ui/format";
import { useLoaded } from "../ui/hooks";

/** Offers what `nucleic init` would write. With nothing to propose, it shows nothing. */
export function SettingsOffer({
  host,
  repo,
  onWritten,
}: {
  host: Host;
  repo: string;
  onWritten?: () => void;
}) {
  const { value: proposal, reload } = useLoaded(
    () => host.call("propose_settings", { repo }),
    repo,
  );
  const [isAsking, setAsking] = useState(false);
  if (!proposal?.text || proposal.exists) return null;
  const write = async () => {
    await host.call("write_settings", { shown: proposal });
    announce("The settings are written and trusted.");
    reload();
    onWritten?.();
  };
  return (
    <div class="note busy row wrapping offer">
      <p class="grow">This repository has no set-up or check yet.</p>
      <Button onClick={() => setAsking(true)}>See a proposal…</Button>
      {isAsking && (
        <Confirm
          title="Write these settings?"
          verb="Write and trust"
          disabled={!host.isLive.value}
          onConfirm={write}
          onClose={() => setAsking(false)}
        >
          <p>
            They go to <code>{proposal.path}</code>. Their commands will run on {host.name} without
            asking.
          </p>
          <pre class="code">{revealed(proposal.text).trimEnd()}</pre>
          <p class="hint">{proposal.reasons.join(" ")}</p>
        </Confirm>
      )}
    </div>
  );
}
