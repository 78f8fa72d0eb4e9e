import { CircleCheck, CircleX, FlaskConical } from "lucide-preact";
import { useState } from "preact/hooks";
import { canReach } from "../cluster/placement";
import { Failure } from "../protocol/failure";
import type { CheckResult } from "../protocol/schema";
import type { SessionProps } from "../sessions/SessionScreen";
import { SettingsOffer } from "../sessions/SettingsOffer";
import { TrustDialog } from "../sessions/TrustDialog";
import { announce } from "../state/toasts";
import { Button } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { useAction, useIsShown, useLoaded } from "../ui/hooks";
import { Age, Output } from "../ui/parts";
import { Explanation, Problem, WhenLoaded } from "../ui/states";

const ICONS = { passed: CircleCheck, failed: CircleX };

export function CheckButton({ host, session }: SessionProps) {
  const [isOpen, setOpen] = useState(false);
  const { verdict } = session;
  if (!verdict && (!host.can("control") || session.in_place)) return null;
  return (
    <>
      <Button
        class={`button verdict-${verdict ?? "none"}`}
        icon={verdict ? ICONS[verdict] : FlaskConical}
        aria-label={verdict ? `Check ${verdict}` : undefined}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        Check
      </Button>
      {isOpen && <CheckDialog host={host} session={session} onClose={() => setOpen(false)} />}
    </>
  );
}

function CheckDialog({ host, session, onClose }: SessionProps & { onClose: () => void }) {
  const [result, setResult] = useState<CheckResult>();
  const [failure, setFailure] = useState<Failure>();
  const { isRunning, run } = useAction(setFailure);
  const isShown = useIsShown();
  const proposal = useLoaded(() => host.call("propose_merge", { session: session.id }), session.id);
  const forget = () => {
    setFailure(undefined);
    setResult(undefined);
  };
  const check = () =>
    run(async () => {
      forget();
      const outcome = await host.call("check", { session: session.id });
      setResult(outcome);
      if (!isShown.current)
        announce(`${session.name}: the check ${outcome.verdict ?? "could not run"}.`);
    });
  const hasNoCheck = proposal.value?.has_check === false;
  return (
    <Dialog title="Check" onClose={onClose}>
      {isRunning ? (
        <p role="status">The check is running, and goes on if you close this.</p>
      ) : result ? (
        <Outcome result={result} />
      ) : session.verdict ? (
        <LastVerdict host={host} session={session} />
      ) : hasNoCheck ? (
        <p>
          No check is set. For one, put <code>check = "make test"</code> in .nucleic.toml.
        </p>
      ) : (
        <p>
          This runs the repository's check on the session's work, merged with{" "}
          {session.target ?? "its target"}. Nothing lands.
        </p>
      )}
      {hasNoCheck && session.repo && host.can("control") && (
        <SettingsOffer host={host} repo={session.repo} onWritten={proposal.reload} />
      )}
      {failure && <Problem failure={failure} />}
      {host.can("control") && !hasNoCheck && (
        <div class="actions">
          <Button
            kind="primary"
            icon={FlaskConical}
            isBusy={isRunning}
            disabled={!canReach(host, session)}
            onClick={check}
          >
            Run the check
          </Button>
        </div>
      )}
      {(failure ?? result)?.code === "untrusted_config" && session.repo && (
        <TrustDialog host={host} repo={session.repo} onTrusted={check} onClose={forget} />
      )}
    </Dialog>
  );
}

function Outcome({
  result: { verdict, command, code, message, fix, files, output },
}: {
  result: CheckResult;
}) {
  return (
    <div class="stack tight" role="status">
      <h3 class={verdict === "passed" ? "good" : "bad"}>The check {verdict ?? "could not run"}</h3>
      {verdict ? (
        <p>
          <code>{command}</code>
        </p>
      ) : (
        <Explanation failure={new Failure(code ?? "", message ?? "", [fix ?? ""])} />
      )}
      {files.length > 0 && <pre class="code">{files.join("\n")}</pre>}
      {output && <Output text={output} />}
    </div>
  );
}

function LastVerdict({ host, session }: SessionProps) {
  // The feed of sessions leaves the output out.
  const loaded = useLoaded(
    () => host.call("session", { session: session.id }),
    session.id,
    session.checked_at,
  );
  return (
    <div class="stack tight">
      <h3 class={session.verdict === "passed" ? "good" : "bad"}>
        The check {session.verdict} <Age stamp={session.checked_at} />
      </h3>
      <WhenLoaded loaded={loaded} what="the check's output">
        {({ check_output }) => check_output && <Output text={check_output} />}
      </WhenLoaded>
    </div>
  );
}
