import { FileUp } from "lucide-preact";
import { useRef } from "preact/hooks";
import { Failure } from "../protocol/failure";
import type { Draft } from "../state/drafts";
import { Button, Field, TextArea } from "../ui/controls";
import { useAction } from "../ui/hooks";

/** The text is kept as a draft, and a browser gives a page only a few megabytes for those. */
const FILE_BYTES_MAX = 1_000_000;

const EXAMPLE = `name = "billing"
check = "make test"

[[task]]
name = "schema"
prompt = "Add an invoices table."

[[task]]
name = "api"
after = ["schema"]
prompt = "Serve invoices at /invoices."`;

interface Props {
  draft: Draft;
  hint?: string;
  readOnly?: boolean;
}

/** A workflow's TOML, which is typed, pasted, or read from a file on this device. */
export function WorkflowText({ draft, hint, readOnly }: Props) {
  const chooser = useRef<HTMLInputElement>(null);
  const { run } = useAction();
  const read = async (input: HTMLInputElement) => {
    const file = input.files?.[0];
    input.value = ""; // The same file can then be chosen again.
    if (file && file.size > FILE_BYTES_MAX)
      throw new Failure("too_large", `${file.name} is over 1 MB, which the page cannot take.`, [
        "start it on the host with: ",
        ["workflow", "start", "FILE"],
      ]);
    if (file) draft.set(await file.text());
  };
  return (
    <div class="stack tight">
      <Field label="Workflow" hint={hint}>
        <TextArea
          required
          class="workflow-text"
          rows={11}
          autocapitalize="none"
          spellcheck={false}
          placeholder={EXAMPLE}
          readOnly={readOnly}
          value={draft.text}
          onText={draft.set}
        />
      </Field>
      <div class="row">
        <Button icon={FileUp} disabled={readOnly} onClick={() => chooser.current?.click()}>
          Choose a file…
        </Button>
      </div>
      <input
        ref={chooser}
        type="file"
        hidden
        onChange={({ currentTarget }) => run(() => read(currentTarget))}
      />
    </div>
  );
}
