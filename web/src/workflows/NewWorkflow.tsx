import { ListChecks, Pencil, Play, WandSparkles } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Failure } from "../protocol/failure";
import type { Repository, WorkflowPlan } from "../protocol/schema";
import { go } from "../routes";
import { AgentChoice, useInstalledAgents } from "../sessions/AgentChoice";
import { RepositoryChoice, WithRepositories } from "../sessions/Repositories";
import { useHostChoice } from "../shell/WaitingForHosts";
import { useDraft } from "../state/drafts";
import type { Host } from "../state/host";
import { announce } from "../state/toasts";
import { Button, Field, Form, Segmented, TextArea } from "../ui/controls";
import { cost } from "../ui/format";
import { useAction } from "../ui/hooks";
import { lazy } from "../ui/lazy";
import { Screen } from "../ui/parts";
import { Note, Problem } from "../ui/states";
import { Plan } from "./Plan";
import { textOf } from "./remembered";
import { WorkflowText } from "./WorkflowText";

const TrustDialog = lazy(async () => (await import("../sessions/TrustDialog")).TrustDialog);

export function NewWorkflow() {
  const { host, chooser, fallback } = useHostChoice("control", "the repositories");
  return (
    <Screen title="New workflow" actions={chooser}>
      {host ? (
        <WithRepositories key={host.id} host={host}>
          {(repositories) => <Steps host={host} repositories={repositories} />}
        </WithRepositories>
      ) : (
        fallback
      )}
    </Screen>
  );
}

/** A text is written or drafted, and then checked. Only a plan that was shown can be started. */
function Steps({ host, repositories }: { host: Host; repositories: Repository[] }) {
  const draft = useDraft(host.id, "workflow");
  const goal = useDraft(host.id, "workflow-goal");
  const savedRepo = useDraft(host.id, "workflow-repo");
  const repo =
    (repositories.find(({ path }) => path === savedRepo.text) ?? repositories[0])?.path ?? "";
  const agents = useInstalledAgents(host).value ?? [];
  const [chosenAgent, setAgent] = useState<string>();
  const agent = chosenAgent ?? (agents.find((each) => each.default) ?? agents[0])?.name;
  const [source, setSource] = useState<"text" | "goal">("text");
  const [checked, setChecked] = useState<{ plan: WorkflowPlan; text: string; repo: string }>();
  const [rights, setRights] = useState<string[]>([]);
  const [failure, setFailure] = useState<Failure>();
  const { isRunning, run } = useAction(setFailure);

  const propose = async () => {
    const drafted = await goal.submit({ goal: goal.text, agent, repo }, (sent, id) =>
      host.call("draft_workflow", sent, id),
    );
    draft.set(drafted.text);
    setRights(drafted.warnings);
    const price = drafted.cost_usd === null ? "" : ` for ${cost(drafted.cost_usd)}`;
    announce(`The workflow was drafted${price}. Nothing has started.`);
    setSource("text");
  };
  const check = async () => {
    const args = { text: draft.text, repo };
    setChecked({ ...args, plan: await host.call("check_workflow", args) });
  };
  const start = async ({ text, repo }: { text: string; repo: string }) => {
    const { id } = await draft.submit({ repo }, (sent, id) =>
      host.call("start_workflow", { ...sent, text }, id),
    );
    textOf(host, id).set(text);
    go("workflows", host.id, id);
  };
  const [verb, icon, step] = checked
    ? (["Start workflow", Play, () => start(checked)] as const)
    : source === "goal"
      ? (["Draft it", WandSparkles, propose] as const)
      : (["Check the plan", ListChecks, check] as const);
  const submit = () => {
    setFailure(undefined);
    run(step);
  };

  return (
    <>
      <Form class="card stack" onSubmit={submit}>
        {checked ? (
          <Plan plan={checked.plan} />
        ) : (
          <fieldset class="stack" disabled={isRunning}>
            <Segmented<typeof source>
              label="Start from"
              value={source}
              onChange={(chosen) => {
                setSource(chosen);
                setFailure(undefined);
              }}
              options={[
                ["text", "A file or text"],
                ["goal", "A goal"],
              ]}
            />
            <RepositoryChoice repositories={repositories} value={repo} onChange={savedRepo.set} />
            {source === "text" ? (
              <>
                {rights.length > 0 && (
                  <Note tone="attention">
                    <p class="prewrap">{rights.join("\n")}</p>
                  </Note>
                )}
                <WorkflowText draft={draft} />
              </>
            ) : (
              <>
                <Field
                  label="Goal"
                  hint={`An agent reads the repository and proposes the tasks, which you can edit before anything starts.${draft.text && " They replace the text that you have now."}`}
                >
                  <TextArea required rows={4} value={goal.text} onText={goal.set} />
                </Field>
                <AgentChoice agents={agents} value={agent ?? ""} onChange={setAgent} />
              </>
            )}
          </fieldset>
        )}
        {isRunning && step === propose && (
          <p class="hint" role="status">
            The agent is reading the repository. This can take a few minutes.
          </p>
        )}
        {failure && <Problem failure={failure} />}
        <div class="actions pinned">
          {checked && (
            <Button icon={Pencil} disabled={isRunning} onClick={() => setChecked(undefined)}>
              Edit
            </Button>
          )}
          {/* Neither a repeated Enter nor a double click may start a plan that is still unread. */}
          <Button
            key={verb}
            type="submit"
            kind="primary"
            icon={icon}
            onClick={(event) => event.detail > 1 && event.preventDefault()}
            isBusy={isRunning}
            disabled={!host.isLive.value}
          >
            {verb}
          </Button>
        </div>
      </Form>
      {failure?.code === "untrusted_config" && (
        <TrustDialog
          host={host}
          repo={repo}
          onTrusted={submit}
          onClose={() => setFailure(undefined)}
        />
      )}
    </>
  );
}
