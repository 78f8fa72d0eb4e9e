import { FileCheck } from "lucide-preact";
import { DiffView } from "../changes/DiffView";
import { useLoaded } from "../ui/hooks";
import { Empty, WhenLoaded } from "../ui/states";
import type { WorkflowProps } from "./WorkflowScreen";

export function WorkflowChanges({ host, workflow }: WorkflowProps) {
  const loaded = useLoaded(
    () => host.call("workflow_diff", { workflow: workflow.id, binary: false }),
    workflow.id,
    workflow.tasks.filter(({ status }) => status === "landed").length,
  );
  return loaded.value?.files.length ? (
    <DiffView diff={loaded.value}>
      <code class="truncated">{workflow.branch}</code>
    </DiffView>
  ) : (
    <div class="scroller">
      <div class="column">
        <WhenLoaded loaded={loaded} what="the changes">
          {() => (
            <Empty icon={FileCheck} title="Nothing has landed yet">
              <p>The work of all the tasks that land appears here as one diff.</p>
            </Empty>
          )}
        </WhenLoaded>
      </div>
    </div>
  );
}
