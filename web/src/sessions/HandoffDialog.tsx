import { useState } from "preact/hooks";
import { canReach } from "../cluster/placement";
import { useDraft } from "../state/drafts";
import { announce } from "../state/toasts";
import { Field, TextArea } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { Note, WhenLoaded } from "../ui/states";
import { AgentChoice, useInstalledAgents } from "./AgentChoice";
import type { SessionProps } from "./SessionScreen";

export function HandoffDialog({ host, session, onClose }: SessionProps & { onClose: () => void }) {
  const draft = useDraft(host.id, `handoff.${session.id}`);
  const agents = useInstalledAgents(host);
  // The session's agent changes while the call is under way, and the choice must not follow it.
  const [present] = useState(session.agent);
  const others = agents.value?.filter(({ name }) => name !== present) ?? [];
  const [chosen, setChosen] = useState<string>();
  const agent = chosen ?? others[0]?.name ?? "";
  const handOver = async () => {
    const args = { session: session.id, agent, prompt: draft.text.trim() && draft.text };
    await draft.submit(args, (sent, id) => host.call("handoff", sent, id));
    announce(`Handed ${session.name} to ${agent}.`);
  };
  return (
    <Confirm
      title={`Hand ${session.name} over`}
      verb="Hand over"
      disabled={!agent || !canReach(host, session)}
      onConfirm={handOver}
      onClose={onClose}
    >
      <p>
        Another agent takes over the same files and queue. It is given a brief of the work so far.
      </p>
      <WhenLoaded loaded={agents} what="the agents">
        {() =>
          others.length ? (
            <AgentChoice agents={others} value={agent} onChange={setChosen} />
          ) : (
            <Note tone="attention">
              <p>No other agent is installed on {host.name}.</p>
            </Note>
          )
        }
      </WhenLoaded>
      <Field
        label="First message (optional)"
        hint="Without one, it finishes any turn that was cut off."
      >
        <TextArea rows={3} value={draft.text} onText={draft.set} />
      </Field>
    </Confirm>
  );
}
