import { ArrowUp, Play } from "lucide-preact";
import { useState } from "preact/hooks";
import { AttachButtons, ChosenFiles } from "../attachments/ChosenFiles";
import { useFiles } from "../attachments/useFiles";
import { canReach, isAtHand, isCutOff, isUnplaced } from "../cluster/placement";
import { RestoreButton } from "../sessions/RestoreButton";
import { canResume, ResumeDialog } from "../sessions/ResumeDialog";
import type { SessionProps } from "../sessions/SessionScreen";
import { isInTurn, stageLabel, statusOf } from "../sessions/status";
import { useDraft } from "../state/drafts";
import { Button, Form, Segmented, TextArea } from "../ui/controls";
import { useAction } from "../ui/hooks";

type Delivery = "queue" | "steer" | "interrupt";

const PLACEHOLDERS = {
  queue: "Queue a message",
  steer: "Steer this turn",
  interrupt: "Interrupt, and say this",
};

type Props = SessionProps & { canSteer: boolean; onSent: () => void };

export function Composer(props: Props) {
  const { host, session } = props;
  if (!host.can("control")) return null;
  if (session.status !== "archived") return <MessageForm {...props} />;
  return (
    <div class="composer">
      <div class="row">
        <p class="grow muted">
          This session is removed. {!isUnplaced(session) && "Restore it to go on."}
        </p>
        <RestoreButton host={host} session={session} />
      </div>
    </div>
  );
}

function MessageForm({ host, session, canSteer, onSent }: Props) {
  const draft = useDraft(host.id, `message.${session.id}`);
  const [chosen, setChosen] = useState<Delivery>("queue");
  const [isResuming, setResuming] = useState(false);
  const { isRunning, run } = useAction();
  const files = useFiles(draft, !isRunning);

  const delivery = isInTurn(session) ? chosen : "queue";
  const send = async () => {
    const args = { session: session.id, text: draft.text, delivery };
    await draft.submit(args, (sent, id) =>
      host.call("send", { ...sent, attachments: files.uploads() }, id),
    );
    setChosen("queue");
    onSent();
  };
  const deliveries: [Delivery, string][] = [
    ["queue", "Queue"],
    ["steer", "Steer"],
    ["interrupt", "Interrupt"],
  ];
  const isWorking = canReach(host, session) && ["starting", "running"].includes(session.status);
  return (
    <div class="composer">
      {canResume(session) && !isCutOff(session) && (
        <div class="row">
          <p class={`grow ${statusOf(session).tone}`}>
            {session.reason ?? `This session is ${statusOf(session).label.toLowerCase()}.`}
          </p>
          <Button icon={Play} disabled={!host.isLive.value} onClick={() => setResuming(true)}>
            Resume…
          </Button>
        </div>
      )}
      {(isWorking || isInTurn(session)) && isAtHand(session) && (
        <div class="row">
          <p class="row hint grow">
            {isWorking && (
              <>
                <span class="spinner" />{" "}
                {stageLabel(session.stage) ??
                  (session.status === "starting" ? "Starting" : "Working")}
              </>
            )}
          </p>
          {isInTurn(session) && (
            <Segmented
              label="Delivery"
              value={chosen}
              onChange={setChosen}
              options={deliveries.filter(([each]) => canSteer || each !== "steer")}
            />
          )}
        </div>
      )}
      <ChosenFiles files={files} />
      <Form class="row bottom" onSubmit={() => run(send)}>
        <AttachButtons files={files} />
        <TextArea
          aria-label="Message"
          rows={Math.min(draft.text.split("\n").length, 6)}
          readOnly={isRunning}
          value={draft.text}
          onText={draft.set}
          placeholder={
            !isAtHand(session)
              ? "Draft a message"
              : isInTurn(session)
                ? PLACEHOLDERS[delivery]
                : `Message ${session.agent ?? "the agent"}`
          }
        />
        <Button
          type="submit"
          kind="primary"
          icon={ArrowUp}
          aria-label="Send"
          title="Send (Ctrl+Enter or ⌘+Enter)"
          isBusy={isRunning}
          disabled={!draft.text.trim() || !canReach(host, session) || files.isAdding}
        />
      </Form>
      {isResuming && (
        <ResumeDialog host={host} session={session} onClose={() => setResuming(false)} />
      )}
    </div>
  );
}
