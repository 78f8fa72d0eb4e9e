import { FolderGit2, Play } from "lucide-preact";
import { useState } from "preact/hooks";
import { Failure } from "../protocol/failure";
import type { Agent, Repository } from "../protocol/schema";
import { go } from "../routes";
import { useHostChoice } from "../shell/WaitingForHosts";
import { useDraft } from "../state/drafts";
import type { Host } from "../state/host";
import { Button, Checkbox, Field, Form, Select, TextArea } from "../ui/controls";
import { useAction, useLoaded } from "../ui/hooks";
import { Screen } from "../ui/parts";
import { Empty, Problem, WhenLoaded } from "../ui/states";
import { APPROVAL_MODE_OPTIONS, type ApprovalMode } from "./status";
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
  const loaded = useLoaded(
    () => Promise.all([host.call("repositories", {}), host.call("agents", {})]),
    host.id,
  );
  return (
    <WhenLoaded loaded={loaded} what="the repositories">
      {([repositories, agents]) =>
        repositories.length ? (
          <TaskForm host={host} repositories={repositories} agents={agents} />
        ) : (
          <Empty icon={FolderGit2} title={`${host.name} knows no repository yet`}>
            <p>
              Run <code>nucleic web</code> or <code>nucleic run</code> once inside a repository, and
              it will be listed here.
            </p>
            <Button onClick={loaded.reload}>Look again</Button>
          </Empty>
        )
      }
    </WhenLoaded>
  );
}

interface Options {
  repo: string;
  agent: string;
  approve: ApprovalMode | "";
  name: string;
  model: string;
  plan: boolean;
}

function TaskForm({
  host,
  repositories,
  agents,
}: {
  host: Host;
  repositories: Repository[];
  agents: Agent[];
}) {
  const task = useDraft(host.id, "task");
  const saved = useDraft(host.id, "task-options");
  const chosen = JSON.parse(saved.text || "{}") as Partial<Options>;
  const choose = (changes: Partial<Options>) =>
    saved.set(JSON.stringify({ ...chosen, ...changes }));
  const { approve = "", name = "", model = "", plan = false } = chosen;
  const repo =
    (repositories.find(({ path }) => path === chosen.repo) ?? repositories[0])?.path ?? "";
  const installed = agents.filter((each) => each.installed);
  const agent =
    agents.find((each) => each.name === chosen.agent) ??
    installed.find((each) => each.default) ??
    installed[0] ??
    agents[0];

  const [failure, setFailure] = useState<Failure>();
  const { isRunning, run } = useAction(setFailure);
  const start = () =>
    run(async () => {
      setFailure(undefined);
      const optional = {
        approve: approve || null,
        name: name.trim() || null,
        model: model.trim() || null,
      };
      const args = {
        prompt: task.text,
        repo,
        agent: agent?.name,
        plan: plan && agent?.plan_mode,
        ...optional,
      };
      const session = await task.submit(args, (sent, id) => host.call("run", sent, id));
      choose({ name: "" });
      go("sessions", host.id, session.id);
    });
  const labelOf = (each: Repository) =>
    repositories.some((other) => other !== each && other.name === each.name)
      ? each.path
      : each.name;

  return (
    <>
      <Form class="card stack" onSubmit={start}>
        <Field label="Task">
          <TextArea
            required
            rows={5}
            placeholder="What should the agent do?"
            readOnly={isRunning}
            value={task.text}
            onText={task.set}
          />
        </Field>
        <div class="fields">
          <Field label="Repository">
            <Select
              value={repo}
              onChange={(repo) => choose({ repo })}
              options={repositories.map((each) => [each.path, labelOf(each)])}
            />
          </Field>
          <Field label="Agent">
            <Select
              value={agent?.name ?? ""}
              onChange={(agent) => choose({ agent })}
              options={agents.map((each) => [
                each.name,
                each.installed ? each.name : `${each.name} (not installed)`,
              ])}
            />
          </Field>
        </div>
        <Field label="Approval mode">
          <Select<Options["approve"]>
            value={approve}
            onChange={(approve) => choose({ approve })}
            options={[["", "The host's default"], ...APPROVAL_MODE_OPTIONS]}
          />
        </Field>
        <div class="fields">
          <Field label="Name (optional)">
            <input
              type="text"
              autocapitalize="none"
              value={name}
              onInput={(event) => choose({ name: event.currentTarget.value })}
            />
          </Field>
          <Field label="Model (optional)">
            <input
              type="text"
              autocapitalize="none"
              value={model}
              onInput={(event) => choose({ model: event.currentTarget.value })}
            />
          </Field>
        </div>
        {agent?.plan_mode && (
          <Checkbox checked={plan} onChange={(plan) => choose({ plan })}>
            Propose a plan before changing anything
          </Checkbox>
        )}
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
        <div class="actions">
          <Button
            type="submit"
            kind="primary"
            icon={Play}
            isBusy={isRunning}
            disabled={!host.isLive.value}
          >
            Start session
          </Button>
        </div>
      </Form>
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
