import { useState } from "preact/hooks";
import { canReach } from "../cluster/placement";
import { go } from "../routes";
import { useDraft } from "../state/drafts";
import { Field, TextArea, TextInput } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { WhenLoaded } from "../ui/states";
import { AgentChoice, useInstalledAgents } from "./AgentChoice";
import type { SessionProps } from "./SessionScreen";

export const canFork = ({ host, session }: SessionProps) =>
  host.can("control") && session.status !== "archived";

/** Without `turn`, the fork starts from the session as it is now. */
export function ForkDialog({
  host,
  session,
  turn,
  onClose,
}: SessionProps & { turn?: number; onClose: () => void }) {
  const draft = useDraft(host.id, `fork.${session.id}`);
  const agents = useInstalledAgents(host);
  const [agent, setAgent] = useState(session.agent ?? "");
  const [name, setName] = useState("");
  const fork = async () => {
    const args = {
      session: session.id,
      prompt: draft.text.trim() && draft.text,
      turn,
      agent: agent || null,
      name: name.trim() || null,
    };
    const made = await draft.submit(args, (sent, id) => host.call("fork", sent, id));
    go("sessions", host.id, made.id);
  };
  return (
    <Confirm
      title={turn === undefined ? `Fork ${session.name}` : `Fork from the end of turn ${turn}`}
      verb="Fork"
      disabled={!canReach(host, session)}
      onConfirm={fork}
      onClose={onClose}
    >
      <p>
        The new session gets a copy of the files and the conversation, as they{" "}
        {turn === undefined ? "are now" : "were then"}. Neither session can affect the other.
      </p>
      <Field label="First message (optional)">
        <TextArea rows={3} value={draft.text} onText={draft.set} />
      </Field>
      <WhenLoaded loaded={agents} what="the agents">
        {(installed) => (
          <div class="fields">
            <AgentChoice agents={installed} value={agent} onChange={setAgent} />
            <Field label="Name (optional)">
              <TextInput value={name} onText={setName} />
            </Field>
          </div>
        )}
      </WhenLoaded>
    </Confirm>
  );
}
