import { Plus } from "lucide-preact";
import { href } from "../routes";
import { hosts } from "../state/hosts";
import { Screen } from "../ui/parts";
import { HostCard } from "./HostCard";
import { Notifications } from "./Notifications";

export function Settings() {
  return (
    <Screen title="Settings">
      <Notifications />
      <h2 class="section-title">Hosts</h2>
      {hosts.value.map((host) => (
        <HostCard key={host.id} host={host} />
      ))}
      <div class="actions">
        <a class="button" href={href("pair")}>
          <Plus size={17} /> Pair another host
        </a>
      </div>
      <p class="hint">
        This device keeps only its keys, its hosts' addresses and your unsent drafts. Conversations
        stay on their hosts.
      </p>
    </Screen>
  );
}
