import { Plus, Workflow } from "lucide-preact";
import { Failure } from "../protocol/failure";
import { href } from "../routes";
import { WaitingForHosts } from "../shell/WaitingForHosts";
import type { Host } from "../state/host";
import { hosts } from "../state/hosts";
import { Screen } from "../ui/parts";
import { Empty, Note, Problem } from "../ui/states";
import { isActive, useWorkflowLists } from "./rereading";
import { allWorkflows, WorkflowRows } from "./WorkflowRows";

export function WorkflowList() {
  useWorkflowLists(true);
  const all = allWorkflows();
  const answered = hosts.value.filter((host) => Array.isArray(host.workflows.value));
  const start = answered.some((host) => host.can("control")) && (
    <a class="button" href={href("new-workflow")}>
      <Plus size={17} /> New workflow
    </a>
  );
  return (
    <Screen title="Workflows" actions={start}>
      {hosts.value.every((host) => !host.workflows.value) && (
        <WaitingForHosts what="the workflows" />
      )}
      <WorkflowRows title="At work" workflows={all.filter((each) => isActive(each.workflow))} />
      <WorkflowRows title="At rest" workflows={all.filter((each) => !isActive(each.workflow))} />
      {answered.length > 0 && !all.length && (
        <Empty icon={Workflow} title="No workflows yet">
          <p>
            A workflow is a list of tasks. Agents do them in the right order, and each is checked
            and landed without you. Afterwards you read one report and one diff.
          </p>
        </Empty>
      )}
      {hosts.value.map((host) => (
        <HostProblem key={host.id} host={host} />
      ))}
    </Screen>
  );
}

function HostProblem({ host }: { host: Host }) {
  const failure = host.workflows.value;
  if (!(failure instanceof Failure)) return null;
  return failure.code === "unsupported_command" ? (
    <Note tone="muted">
      <p>{host.name} has a version of Nucleic without workflows. Upgrade it to use them there.</p>
    </Note>
  ) : (
    <Problem failure={failure} />
  );
}
