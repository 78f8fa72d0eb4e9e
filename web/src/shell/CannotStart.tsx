import { ShieldAlert } from "lucide-preact";
import { Empty } from "../ui/states";

export function CannotStart({ cause }: { cause: "framed" | "insecure" | "storage" }) {
  return (
    <main class="column">
      <h1 class="visually-hidden">Nucleic</h1>
      {cause === "framed" && (
        <Empty icon={ShieldAlert} title="Nucleic does not run inside another page">
          <p>Open its address in a tab of its own.</p>
        </Empty>
      )}
      {cause === "storage" && (
        <Empty icon={ShieldAlert} title="This browser lets Nucleic store nothing">
          <p>
            The page has to keep this device's key. Allow site data for this address, and load it
            again.
          </p>
        </Empty>
      )}
      {cause === "insecure" && (
        <Empty icon={ShieldAlert} title="This page needs HTTPS">
          <p>
            It came over plain HTTP, so anyone on the network could have altered it. It has not
            paired or connected.
          </p>
          <p>
            On the host itself, run <code>nucleic web</code>.
          </p>
          <p>
            For a phone, put the host behind <code>tailscale serve</code> or Caddy, set{" "}
            <code>address = "wss://…"</code> under <code>[sync]</code> in config.toml, and run{" "}
            <code>nucleic pair</code> again. The manual's guide for phones has the steps.
          </p>
        </Empty>
      )}
    </main>
  );
}
