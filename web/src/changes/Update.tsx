import { ArrowDownToLine } from "lucide-preact";
import { useState } from "preact/hooks";
import { canReach } from "../cluster/placement";
import { Failure } from "../protocol/failure";
import type { UpdateResult } from "../protocol/schema";
import { go } from "../routes";
import { canMerge, type SessionProps } from "../sessions/SessionScreen";
import { announce } from "../state/toasts";
import { Button, Segmented } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { plural } from "../ui/format";
import { useIsShown } from "../ui/hooks";
import { Output } from "../ui/parts";
import { Problem } from "../ui/states";

export function UpdateButton({ host, session }: SessionProps) {
  const [isOpen, setOpen] = useState(false);
  if (!canMerge({ host, session }) || !session.target) return null;
  return (
    <>
      <Button
        icon={ArrowDownToLine}
        aria-label={session.behind ? `Update, ${session.behind} behind` : undefined}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        Update {Boolean(session.behind) && <span class="tag">{session.behind}</span>}
      </Button>
      {isOpen && <UpdateDialog host={host} session={session} onClose={() => setOpen(false)} />}
    </>
  );
}

function UpdateDialog({ host, session, onClose }: SessionProps & { onClose: () => void }) {
  const [strategy, setStrategy] = useState<UpdateResult["strategy"]>("merge");
  const [refused, setRefused] = useState<UpdateResult>();
  const isShown = useIsShown();
  const target = session.target ?? "its target";
  const hasConflict = refused?.outcome === "conflict";
  const failureOf = ({ outcome, code, message, fix }: UpdateResult) =>
    new Failure(code ?? "", message ?? "", outcome === "conflict" ? [] : [fix ?? ""]);

  const update = async () => {
    const [result] = await host.call("update", {
      sessions: [session.id],
      strategy,
      fix: hasConflict,
    });
    if (result?.handed_over) {
      announce("The agent was asked to resolve the conflict.");
      if (isShown.current) go("sessions", host.id, session.id);
    } else if (result?.outcome === "updated") {
      announce(`Brought in ${plural(result.commits, "commit")} from ${target}.`);
    } else if (result?.outcome === "up_to_date") {
      announce(`${session.name} has all of ${target} already.`);
    } else {
      if (result && !isShown.current) throw failureOf(result);
      setRefused(result);
      return false;
    }
    return true;
  };
  return (
    <Confirm
      title={`Update from ${target}`}
      verb={hasConflict ? "Have the agent resolve it" : "Update"}
      disabled={!canReach(host, session)}
      onConfirm={update}
      onClose={onClose}
    >
      <p>
        This brings {session.behind ? plural(session.behind, "new commit") : "any new commits"} of{" "}
        {target} into the session's files. If they conflict, nothing changes.
      </p>
      <Segmented<UpdateResult["strategy"]>
        label="Strategy"
        value={strategy}
        onChange={(chosen) => {
          setStrategy(chosen);
          setRefused(undefined);
        }}
        options={[
          ["merge", "Merge"],
          ["rebase", "Rebase"],
        ]}
      />
      {refused && <Problem failure={failureOf(refused)} />}
      {Boolean(refused?.files.length) && <pre class="code">{refused?.files.join("\n")}</pre>}
      {refused?.output && <Output text={refused.output} />}
    </Confirm>
  );
}
