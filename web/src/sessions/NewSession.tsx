import { Import, Play } from "lucide-preact";
import { useState } from "preact/hooks";
import { AttachButtons, ChosenFiles } from "../attachments/ChosenFiles";
import { useFiles } from "../attachments/useFiles";
import { ClusterOptions, useIsClusterOffered } from "../cluster/ClusterOptions";
import { Failure } from "../protocol/failure";
import type { Agent, Repository } from "../protocol/schema";
import { go, href } from "../routes";
import { useHostChoice } from "../shell/WaitingForHosts";
import { useDraft } from "../state/drafts";
import type { Host } from "../state/host";
import {
  Button,
  Checkbox,
  Field,
  Form,
  Segmented,
  Select,
  TextArea,
  TextInput,
} from "../ui/controls";
import { useAction, useLoaded } from "../ui/hooks";
import { Screen } from "../ui/parts";
import { Problem, WhenLoaded } from "../ui/states";
import { AgentChoice } from "./AgentChoice";
import { LoopOptions, Several, TeamOptions } from "./LoopOptions";
import { RepositoryChoice, WithRepositories } from "./Repositories";
import { SandboxChoice } from "./SandboxChoice";
import { SettingsOffer } from "./SettingsOffer";
import { approvalModeOptions } from "./status";
import {
  bestOfArguments,
  DEFAULTS,
  forCluster,
  isBestOf,
  runArguments,
  type Options,
} from "./task-options";
import { TrustDialog } from "./TrustDialog";

export function NewSession() {
  const { host, chooser, fallback } = useHostChoice("control", "the repositories");
  return (
    <Screen title="New session" actions={chooser}>
      {host ? <Choices key={host.id} host={host} /> : fallback}
    </Screen>
  );
}

function Choices({ host }: { host: Host }) {
  const loaded = useLoaded(() => host.call("agents", {}), host.id);
  return (
    <WithRepositories host={host}>
      {(repositories) => (
        <WhenLoaded loaded={loaded} what="the agents">
          {(agents) => <TaskForm host={host} repositories={repositories} agents={agents} />}
        </WhenLoaded>
      )}
    </WithRepositories>
  );
}

function TaskForm({
  host,
  repositories,
  agents: known,
}: {
  host: Host;
  repositories: Repository[];
  agents: Agent[];
}) {
  const task = useDraft(host.id, "task");
  const saved = useDraft(host.id, "task-options");
  const stored = { ...DEFAULTS, ...(JSON.parse(saved.text || "{}") as Partial<Options>) };
  const isClusterOffered = useIsClusterOffered(host, stored.cluster);
  const chosen =
    isClusterOffered && stored.cluster ? forCluster(stored) : { ...stored, cluster: false };
  // A node may have an agent that the host lacks.
  const agents = chosen.cluster ? known.map((each) => ({ ...each, installed: true })) : known;
  const choose = (changes: Partial<Options>) =>
    saved.set(JSON.stringify({ ...chosen, ...changes }));
  const repo =
    (repositories.find(({ path }) => path === chosen.repo) ?? repositories[0])?.path ?? "";
  const installed = agents.filter((each) => each.installed);
  const agent =
    agents.find((each) => each.name === chosen.agent) ??
    installed.find((each) => each.default) ??
    installed[0] ??
    agents[0];
  const others = installed.filter((each) => each !== agent).map(({ name }) => name);
  const fallbacks = chosen.fallbacks.filter((name) => others.includes(name));
  const names = installed.map(({ name }) => name);
  const awaitable = [...(host.sessions.value?.values() ?? [])].filter(
    (each) =>
      each.repo === repo && !(each.landed || each.cluster || each.in_place || each.is_child),
  );
  const options = {
    ...chosen,
    repo,
    fallbacks,
    agent: agent?.name ?? "",
    review: names.includes(chosen.review) ? chosen.review : "",
    rivals: chosen.rivals.filter((name) => names.includes(name)),
    after: chosen.after.filter((id) => awaitable.some((each) => each.id === id)),
  };
  const isSingle = !isBestOf(options);

  const [failure, setFailure] = useState<Failure>();
  const { isRunning, run } = useAction(setFailure);
  const files = useFiles(task, !isRunning);
  const start = () =>
    run(async () => {
      setFailure(undefined);
      const started = isSingle
        ? await task.submit(runArguments(task.text, options, agent), (sent, id) =>
            host.call("run", { ...sent, attachments: files.uploads() }, id),
          )
        : await task.submit(bestOfArguments(task.text, options), (sent, id) =>
            host.call("best_of", { ...sent, attachments: files.uploads() }, id),
          );
      // What merges by itself, multiplies the cost or sends secrets has to be chosen for each task.
      choose({
        name: "",
        source: "task",
        reference: "",
        land: false,
        after: [],
        rivals: [],
        sendIgnored: false,
      });
      go(isSingle ? "sessions" : "workflows", host.id, started.id);
    });

  const isIssue = chosen.source === "issue";
  return (
    <>
      <Form class="card stack" onSubmit={start}>
        <Segmented<Options["source"]>
          label="Start from"
          value={chosen.source}
          onChange={(source) => choose({ source })}
          options={[
            ["task", "A task"],
            ["issue", "An issue"],
            ...(chosen.cluster ? [] : [["pull_request", "A pull request"] as const]),
          ]}
        />
        {chosen.source !== "task" && (
          <Field
            label={isIssue ? "GitHub issue" : "Pull request"}
            hint={isIssue ? "Its text becomes the task." : "The session works on its branch."}
          >
            <TextInput
              required
              placeholder="Its number or address"
              value={chosen.reference}
              onText={(reference) => choose({ reference })}
            />
          </Field>
        )}
        <Field label={isIssue ? "Task (optional)" : "Task"}>
          <TextArea
            required={!isIssue}
            rows={4}
            placeholder={isIssue ? "Anything to add to the issue?" : "What should the agent do?"}
            readOnly={isRunning}
            value={task.text}
            onText={task.set}
          />
        </Field>
        <div class="row attach-row">
          <AttachButtons files={files} />
          <p class="hint grow">Attach images, PDFs or text.</p>
        </div>
        <ChosenFiles files={files} />
        <div class="fields">
          <RepositoryChoice
            repositories={repositories}
            value={repo}
            onChange={(repo) => choose({ repo })}
          />
          <AgentChoice
            agents={agents}
            value={agent?.name ?? ""}
            onChange={(agent) => choose({ agent })}
          />
        </div>
        {isClusterOffered && <ClusterOptions options={options} choose={choose} />}
        <SandboxChoice
          value={chosen.sandbox}
          onChange={(sandbox) =>
            choose({ sandbox, approve: chosen.approve === "all" ? "" : chosen.approve })
          }
        />
        <Field label="Approval mode">
          <Select<Options["approve"]>
            value={chosen.approve}
            onChange={(approve) => choose({ approve })}
            options={[["", "The host's default"], ...approvalModeOptions(chosen.sandbox === "yes")]}
          />
        </Field>
        <div class="fields">
          <Field label="Name (optional)">
            <TextInput value={chosen.name} onText={(name) => choose({ name })} />
          </Field>
          {isSingle && (
            <Field label="Model (optional)">
              <TextInput value={chosen.model} onText={(model) => choose({ model })} />
            </Field>
          )}
        </div>
        {isSingle && (
          <Several
            legend="At a usage limit, hand over to"
            options={others.map((name) => [name, name])}
            value={fallbacks}
            onChange={(fallbacks) => choose({ fallbacks })}
          >
            {fallbacks.length > 1 && <p class="hint">The order is {fallbacks.join(", then ")}.</p>}
          </Several>
        )}
        {isSingle && agent?.plan_mode && (
          <Checkbox checked={chosen.plan} onChange={(plan) => choose({ plan })}>
            Propose a plan before changing anything
          </Checkbox>
        )}
        <LoopOptions options={options} agents={names} choose={choose} />
        <TeamOptions options={options} agents={names} awaitable={awaitable} choose={choose} />
        {agent && !agent.installed && (
          <Problem
            failure={
              new Failure("not_installed", `${agent.name} is not installed on ${host.name}.`, [
                agent.fix ?? "",
              ])
            }
          />
        )}
        {failure && <Problem failure={failure} />}
        <div class="actions pinned">
          <a class="button" href={href("import")}>
            <Import size={17} /> Import…
          </a>
          <Button
            type="submit"
            kind="primary"
            icon={Play}
            isBusy={isRunning}
            disabled={!host.isLive.value || files.isAdding}
          >
            {isSingle ? "Start session" : `Start ${options.rivals.length + 1} sessions`}
          </Button>
        </div>
      </Form>
      <SettingsOffer host={host} repo={repo} />
      {failure?.code === "untrusted_config" && (
        <TrustDialog
          host={host}
          repo={repo}
          onTrusted={start}
          onClose={() => setFailure(undefined)}
        />
      )}
    </>
  );
}
