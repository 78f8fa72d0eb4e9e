import { Ellipsis, Play, Square, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { go, route, setQuery } from "../routes";
import { announce } from "../state/toasts";
import { Button, Checkbox, Field } from "../ui/controls";
import { Confirm, Dialog } from "../ui/Dialog";
import { cost } from "../ui/format";
import { textOf } from "./remembered";
import { isActive } from "./rereading";
import { canResume } from "./status";
import { WorkflowText } from "./WorkflowText";
import type { WorkflowProps } from "./WorkflowScreen";

type Props = WorkflowProps & { onChanged: () => void };

/** The open dialog is in the address, so that a session can lead straight to one. */
const open = (dialog: string) => setQuery("dialog", dialog);
const close = () => open("");

export function WorkflowActions(props: Props) {
  const { host, workflow, onChanged } = props;
  const dialog = route.value.query.get("dialog");
  const shared = { disabled: !host.isLive.value, onClose: close };
  const stop = async () => {
    await host.call("stop_workflow", { workflow: workflow.id });
    announce(`Stopped ${workflow.name}. Its work is kept.`);
    onChanged();
  };
  const remove = async () => {
    await host.call("remove_workflow", { workflow: workflow.id });
    textOf(host, workflow.id).set("");
    announce(`Removed ${workflow.name}.`);
    go("workflows");
    return false; // The dialog goes with its screen.
  };
  return (
    <>
      <Button
        kind="quiet"
        icon={Ellipsis}
        aria-label="Actions"
        disabled={shared.disabled}
        onClick={() => open("menu")}
      />
      {dialog === "menu" && (
        <Dialog title={workflow.name} onClose={close}>
          <div class="menu">
            {(canResume(workflow) || (workflow.kind === "file" && isActive(workflow))) && (
              <Button icon={Play} onClick={() => open("resume")}>
                {isActive(workflow) ? "Change the budget or the tasks…" : "Resume…"}
              </Button>
            )}
            {isActive(workflow) ? (
              <Button icon={Square} onClick={() => open("stop")}>
                Stop…
              </Button>
            ) : (
              <Button icon={Trash2} onClick={() => open("remove")}>
                Remove…
              </Button>
            )}
          </div>
        </Dialog>
      )}
      {dialog === "resume" && <ResumeDialog {...props} />}
      {dialog === "stop" && (
        <Confirm {...shared} title={`Stop ${workflow.name}?`} verb="Stop" onConfirm={stop}>
          <p>Its agents stop, and no more start. All work is kept, and you can resume it.</p>
        </Confirm>
      )}
      {dialog === "remove" && (
        <Confirm
          {...shared}
          title={`Remove ${workflow.name}?`}
          verb="Remove"
          isDangerous
          onConfirm={remove}
        >
          <p>This deletes its record and its report. Its branch and its sessions are kept.</p>
        </Confirm>
      )}
    </>
  );
}

function ResumeDialog({ host, workflow, onChanged }: Props) {
  const [budget, setBudget] = useState("");
  const [isEditing, setEditing] = useState(false);
  const draft = textOf(host, workflow.id);
  const resume = async () => {
    await host.call("resume_workflow", {
      workflow: workflow.id,
      budget_usd: budget ? Number(budget) : null,
      text: isEditing ? draft.text : null,
    });
    announce(`Resumed ${workflow.name}.`);
    onChanged();
  };
  const spent = `It has spent ${cost(workflow.cost_usd ?? 0)}`;
  const isLimited = workflow.status === "limited";
  return (
    <Confirm
      title={`Resume ${workflow.name}?`}
      verb="Resume"
      disabled={!host.isLive.value}
      onConfirm={resume}
      onClose={close}
    >
      {workflow.kind === "file" ? (
        <>
          <p>It goes on with every task that has not landed, and tries the failed ones again.</p>
          <Field
            label={`New budget in dollars${isLimited ? "" : " (optional)"}`}
            hint={workflow.budget_usd ? `${spent} of ${cost(workflow.budget_usd)}.` : `${spent}.`}
          >
            <input
              type="number"
              min={0}
              step="any"
              required={isLimited && !isEditing}
              value={budget}
              onInput={(event) => setBudget(event.currentTarget.value)}
            />
          </Field>
          <Checkbox checked={isEditing} onChange={setEditing}>
            Edit the tasks
          </Checkbox>
          {isEditing ? (
            <WorkflowText
              draft={draft}
              hint="This replaces the whole text. A task that you change starts afresh, unless it has landed."
            />
          ) : (
            workflow.file && (
              <p class="hint">
                The host reads <code>{workflow.file}</code> again.
              </p>
            )
          )}
        </>
      ) : (
        <p>Each of its sessions that has stopped goes on.</p>
      )}
    </Confirm>
  );
}
