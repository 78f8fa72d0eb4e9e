import { useState } from "preact/hooks";
import { canReach } from "../cluster/placement";
import { announce } from "../state/toasts";
import { Field, Select } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { plural } from "../ui/format";
import type { SessionProps } from "./SessionScreen";

export function RewindDialog({
  host,
  session,
  turn,
  onClose,
}: SessionProps & { turn?: number; onClose: () => void }) {
  const turns = session.turns ?? 0;
  const [choice, setChoice] = useState(String(turn ?? turns - 1));
  const options = Array.from(
    { length: turns + 1 },
    (_, each) => [String(each), each ? `The end of turn ${each}` : "The start"] as const,
  );
  const rewind = async () => {
    const { files } = await (choice === "undo"
      ? host.call("undo_rewind", { session: session.id })
      : host.call("rewind", { session: session.id, turn: Number(choice) }));
    announce(`Put back ${plural(files.length, "file")}.`);
  };
  return (
    <Confirm
      title="Rewind the files"
      verb="Rewind"
      disabled={!canReach(host, session)}
      onConfirm={rewind}
      onClose={onClose}
    >
      <Field
        label="Put the files back to"
        hint="The conversation stays, and the agent is told. You can undo a rewind here."
      >
        <Select
          value={choice}
          onChange={setChoice}
          options={[...options.reverse(), ["undo", "How they were before the last rewind"]]}
        />
      </Field>
    </Confirm>
  );
}
