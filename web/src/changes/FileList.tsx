import { Files, ListFilter } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { FileChange } from "../protocol/schema";
import { setQuery } from "../routes";
import { Button, Field, TextInput } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { onOneLine, plural } from "../ui/format";
import { LineCounts } from "../ui/parts";
import { matchesPath } from "./items";

const LISTED_MAX = 500;

interface Props {
  files: FileChange[];
  filter: string;
  onChoose: (path: string) => void;
}

/** A button that opens the list of changed files. Its filter also applies to the diff. */
export function FileList({ files, filter, onChoose }: Props) {
  const [isOpen, setOpen] = useState(false);
  const shown = useMemo(() => files.filter((file) => matchesPath(file, filter)), [files, filter]);
  const choose = (path: string) => {
    setOpen(false);
    onChoose(path);
  };
  return (
    <>
      <Button
        icon={filter ? ListFilter : Files}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        {filter && `${shown.length} of `}
        {plural(files.length, "file")}
      </Button>
      {isOpen && (
        <Dialog title="Changed files" onClose={() => setOpen(false)}>
          <Field label="Filter by path" hint="Only the files that match are shown in the changes.">
            <TextInput
              placeholder="src/ *.py"
              value={filter}
              onText={(text) => setQuery("paths", text)}
            />
          </Field>
          {shown.length ? (
            <ul class="card rows file-list">
              {shown.slice(0, LISTED_MAX).map((file) => (
                <li key={file.path}>
                  <button type="button" class="list-row" onClick={() => choose(file.path)}>
                    <span class="row">
                      <span class="grow">{onOneLine(file.path)}</span>
                      {file.status !== "modified" && <span class="hint">{file.status}</span>}
                      <LineCounts added={file.lines_added} removed={file.lines_removed} />
                    </span>
                  </button>
                </li>
              ))}
            </ul>
          ) : (
            <p class="hint" role="status">
              No changed file matches.
            </p>
          )}
          {shown.length > LISTED_MAX && (
            <p class="hint">Filter the list to see the other {shown.length - LISTED_MAX}.</p>
          )}
        </Dialog>
      )}
    </>
  );
}
