import { Check } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isCutOff } from "../cluster/placement";
import { Failure } from "../protocol/failure";
import type { Approval } from "../protocol/schema";
import { useDraft } from "../state/drafts";
import type { Host } from "../state/host";
import { announce } from "../state/toasts";
import { Button, Checkbox, Field, TextArea } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { useAction } from "../ui/hooks";
import { AlwaysDialog } from "./AlwaysDialog";
import { Questions, useAnswers } from "./Questions";
import { RequestContent } from "./RequestContent";

const SETTLE_MS = 400;
const REPLACED_WITHIN_MS = 2_000;

export function Answers({
  host,
  request,
  position,
}: {
  host: Host;
  request: Approval;
  position: number;
}) {
  const [dialog, setDialog] = useState<"confirm" | "always" | "deny">();
  const { isRunning, run } = useAction();
  const answers = useAnswers(host, request);
  const reason = useDraft(host.id, `reason.${request.id}`);
  const hasMoved = useHasMoved(position, Date.now() - host.requestLeftAt < REPLACED_WITHIN_MS);
  const { id: approval, kind, session_name: name } = request;

  /** Reports an answer as given only once the host has stored it. */
  const settle = async (call: Promise<unknown>, done: string) => {
    try {
      await call;
      announce(done);
    } catch (error) {
      const failure = Failure.from(error);
      if (failure.code !== "already_answered") throw failure;
      announce(
        new Failure(failure.code, `Another answer reached ${name} first. ${failure.message}`),
      );
    }
    answers.clear();
    reason.set("");
    host.markAnswered(approval);
  };
  const allow = () =>
    kind === "question"
      ? settle(host.call("answer", { approval, answers: answers.texts }), `Answered ${name}.`)
      : settle(host.call("approve", { approval }), `Allowed for ${name}.`);
  const deny = (stop: boolean) =>
    settle(
      host.call("deny", { approval, message: reason.text.trim() || null, stop }),
      `Denied for ${name}.`,
    );

  const isRisky =
    kind === "tool" &&
    (request.risk === "destructive" || (request.risk === "unknown" && request.command !== null));
  const canBecomeRule = (kind === "tool" || kind === "network") && !request.no_rule_because;
  const session = host.sessions.value?.get(request.session);
  const disabled = isRunning || hasMoved || !host.isLive.value;
  const shared = { host, request, onClose: () => setDialog(undefined) };
  return (
    <>
      {kind === "question" && (
        <Questions request={request} answers={answers} disabled={!host.can("approve")} />
      )}
      {isCutOff(session) ? (
        <p class="hint attention" role="status">
          {session?.host} is out of reach. You can answer this when it is back.
        </p>
      ) : host.can("approve") ? (
        <div class="actions">
          {isRunning && (
            <p class="hint grow" role="status">
              Waiting for the host to confirm…
            </p>
          )}
          <Button disabled={disabled} onClick={() => setDialog("deny")}>
            Deny…
          </Button>
          {canBecomeRule && host.can("control") && (
            <Button disabled={disabled} onClick={() => setDialog("always")}>
              Always…
            </Button>
          )}
          <Button
            kind="primary"
            icon={Check}
            isBusy={isRunning}
            disabled={disabled || answers.texts.includes("")}
            onClick={() => (isRisky ? setDialog("confirm") : run(allow))}
          >
            {kind === "question"
              ? "Answer"
              : kind === "plan"
                ? "Approve plan"
                : isRisky
                  ? "Allow…"
                  : kind === "network"
                    ? "Allow once"
                    : "Allow"}
          </Button>
        </div>
      ) : (
        <p class="hint">This device may only view. Answer from one that may approve.</p>
      )}
      {dialog === "confirm" && (
        <Confirm
          title="Allow this risky action?"
          verb="Allow"
          isDangerous
          onConfirm={allow}
          onClose={shared.onClose}
          disabled={!host.isLive.value || isCutOff(session)}
        >
          <p>
            {request.risk === "destructive"
              ? "It can destroy work that cannot be brought back."
              : "Nucleic cannot tell what this command does."}
          </p>
          <RequestContent request={request} />
        </Confirm>
      )}
      {dialog === "always" && (
        <AlwaysDialog
          {...shared}
          onConfirm={(scope) =>
            settle(
              host.call("approve_always", { approval, scope }),
              `Allowed for ${name}, and the rule is saved.`,
            )
          }
        />
      )}
      {dialog === "deny" && <DenyDialog {...shared} reason={reason} onConfirm={deny} />}
    </>
  );
}

interface DenyProps {
  host: Host;
  request: Approval;
  reason: ReturnType<typeof useDraft>;
  onConfirm: (stop: boolean) => Promise<void>;
  onClose: () => void;
}

function DenyDialog({ host, request, reason, onConfirm, onClose }: DenyProps) {
  const [stop, setStop] = useState(false);
  return (
    <Confirm
      title={`Deny ${request.session_name}`}
      verb="Deny"
      isDangerous
      disabled={!host.isLive.value}
      onConfirm={() => onConfirm(stop)}
      onClose={onClose}
    >
      {request.options.includes("deny_with_message") && (
        <Field
          label="Reason (optional)"
          hint="The agent reads this, so say what it should do instead."
        >
          <TextArea
            autofocus={matchMedia("(pointer: fine)").matches}
            rows={3}
            value={reason.text}
            onText={reason.set}
          />
        </Field>
      )}
      <Checkbox checked={stop} onChange={setStop}>
        Also end the agent's turn
      </Checkbox>
    </Confirm>
  );
}

/** When a request leaves, the next slides under the finger. A tap meant for the first must not answer it. */
function useHasMoved(position: number, replacesAnother: boolean): boolean {
  const [hasMoved, setHasMoved] = useState(replacesAnother);
  const previous = useRef(replacesAnother ? -1 : position);
  useLayoutEffect(() => {
    if (previous.current === position) return;
    previous.current = position;
    setHasMoved(true);
    const timer = setTimeout(() => setHasMoved(false), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [position]);
  return hasMoved;
}
