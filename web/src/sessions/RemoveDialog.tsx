import { useState } from "preact/hooks";
import { isCutOff, isLostNode, isUnplaced } from "../cluster/placement";
import { Failure } from "../protocol/failure";
import { go } from "../routes";
import { announce } from "../state/toasts";
import { Confirm } from "../ui/Dialog";
import { Objection } from "../ui/Objection";
import type { SessionProps } from "./SessionScreen";

const FORCEABLE = ["unlanded_work", "unchecked", "worktree_missing", "damaged", "teardown_failed"];

interface Props extends SessionProps {
  /** The screen behind it is still of use without the session. */
  stays?: boolean;
  onClose: () => void;
}

export function RemoveDialog({ host, session, stays, onClose }: Props) {
  const [objection, setObjection] = useState<Failure>();
  const [force, setForce] = useState(false);
  const remove = async () => {
    try {
      const { restore } = await host.call("remove", { session: session.id, force });
      announce(
        restore
          ? new Failure("rescued", `Removed ${session.name}. Its work is saved.`, [
              "to get it back, restore it from the removed sessions, or run on the host: ",
              restore,
            ])
          : `Removed ${session.name}.`,
      );
      if (!stays) go("sessions");
      return true;
    } catch (error) {
      const failure = Failure.from(error);
      if (force || !(FORCEABLE.includes(failure.code) || isLostNode(failure))) throw failure;
      setObjection(failure);
      return false;
    }
  };
  return (
    <Confirm
      title={`Remove ${session.name}?`}
      verb="Remove"
      isDangerous
      disabled={!host.isLive.value || (objection && !force)}
      onConfirm={remove}
      onClose={onClose}
    >
      {isCutOff(session) ? (
        <p>Its node is out of reach, so its agent and its files may stay there.</p>
      ) : isUnplaced(session) ? (
        <p>It has not started on a node, so it cannot be restored.</p>
      ) : (
        <p>
          This stops the agent{!session.in_place && ", and deletes its worktree and branch"}. The
          conversation stays in the archive.
        </p>
      )}
      {objection && (
        <Objection
          failure={objection}
          label="Remove it anyway"
          isOverruled={force}
          onChange={setForce}
        />
      )}
    </Confirm>
  );
}
