import { MessagesSquare } from "lucide-preact";
import { useState } from "preact/hooks";
import { Failure } from "../protocol/failure";
import type { Conversation, Repository } from "../protocol/schema";
import { go } from "../routes";
import { useHostChoice } from "../shell/WaitingForHosts";
import { useDraft } from "../state/drafts";
import type { Host } from "../state/host";
import { Button, Field, TextInput } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { useLoaded } from "../ui/hooks";
import { Age, Screen } from "../ui/parts";
import { Empty, WhenLoaded } from "../ui/states";
import { RepositoryChoice, WithRepositories } from "./Repositories";
import { SandboxChoice } from "./SandboxChoice";
import { sandboxArgument, type SandboxWish } from "./task-options";
import { TrustDialog } from "./TrustDialog";

export function Import() {
  const { host, chooser, fallback } = useHostChoice("control", "the repositories");
  return (
    <Screen title="Import" actions={chooser}>
      {host ? (
        <WithRepositories key={host.id} host={host}>
          {(repositories) => <Conversations host={host} repositories={repositories} />}
        </WithRepositories>
      ) : (
        fallback
      )}
    </Screen>
  );
}

function Conversations({ host, repositories }: { host: Host; repositories: Repository[] }) {
  const [repo, setRepo] = useState(repositories[0]?.path ?? "");
  const [chosen, setChosen] = useState<Conversation>();
  const loaded = useLoaded(() => host.call("conversations", { repo }), repo);
  return (
    <>
      <p class="muted">Go on with a conversation that you began in an agent's own interface.</p>
      <RepositoryChoice repositories={repositories} value={repo} onChange={setRepo} />
      <WhenLoaded loaded={loaded} what="the conversations">
        {(conversations) =>
          conversations.length ? (
            <ul class="card rows">
              {conversations.map((each) => (
                <li key={each.native_id}>
                  <button type="button" class="list-row" onClick={() => setChosen(each)}>
                    <span class="clamped">{each.title}</span>
                    <span class="row hint">
                      <span class="truncated grow">{each.agent}</span>
                      <Age stamp={each.updated_at} />
                    </span>
                  </button>
                </li>
              ))}
            </ul>
          ) : (
            <Empty icon={MessagesSquare} title="No conversation was held here">
              <p>Those that you hold with an agent in this repository's checkout appear here.</p>
              <Button onClick={loaded.reload}>Look again</Button>
            </Empty>
          )
        }
      </WhenLoaded>
      {chosen && (
        <ImportDialog
          host={host}
          repo={repo}
          source={chosen}
          onClose={() => setChosen(undefined)}
        />
      )}
    </>
  );
}

interface DialogProps {
  host: Host;
  repo: string;
  source: Conversation;
  onClose: () => void;
}

function ImportDialog({ host, repo, source, onClose }: DialogProps) {
  const name = useDraft(host.id, "import");
  const [sandbox, setSandbox] = useState<SandboxWish>("");
  const [needsTrust, setNeedsTrust] = useState(false);
  const start = async () => {
    const { native_id, agent } = source;
    const args = {
      native_id,
      agent,
      repo,
      name: name.text.trim() || null,
      ...sandboxArgument(sandbox),
    };
    const made = await name.submit(args, (sent, id) => host.call("import_conversation", sent, id));
    go("sessions", host.id, made.id);
  };
  const startOrAsk = () =>
    start().catch((error: unknown) => {
      if (Failure.from(error).code !== "untrusted_config") throw error;
      setNeedsTrust(true);
      return false;
    });
  if (needsTrust)
    return <TrustDialog host={host} repo={repo} onTrusted={start} onClose={onClose} />;
  return (
    <Confirm
      title="Import this conversation?"
      verb="Import"
      disabled={!host.isLive.value}
      onConfirm={startOrAsk}
      onClose={onClose}
    >
      <p>
        <b>{source.title}</b>
      </p>
      <p>
        A new session gets a copy of it, and of the uncommitted work in <code>{source.folder}</code>
        . The conversation and the checkout stay as they are.
      </p>
      <Field label="Name (optional)">
        <TextInput value={name.text} onText={name.set} />
      </Field>
      <SandboxChoice value={sandbox} onChange={setSandbox} />
    </Confirm>
  );
}
