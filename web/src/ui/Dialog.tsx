import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Failure } from "../protocol/failure";
import { Button, Form } from "./controls";
import { useAction } from "./hooks";
import { Problem } from "./states";

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, onClose, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    const opener = document.activeElement as HTMLElement | null;
    dialog?.showModal();
    return () => {
      dialog?.close();
      opener?.focus({ preventScroll: true });
    };
  }, []);
  return (
    <dialog
      ref={ref}
      aria-labelledby={titleId}
      onCancel={onClose}
      onMouseDown={(event) => event.target === ref.current && onClose()}
    >
      <div class="stack">
        <div class="row">
          <h2 id={titleId} class="grow">
            {title}
          </h2>
          <Button kind="quiet" icon={X} aria-label="Close" onClick={onClose} />
        </div>
        {children}
      </div>
    </dialog>
  );
}

interface ConfirmProps extends DialogProps {
  verb: string;
  isDangerous?: boolean;
  disabled?: boolean;
  /** The dialog closes when this resolves, unless it gives false. */
  onConfirm: () => Promise<unknown>;
}

/** Asks before an action, and shows the action's failure in place. */
export function Confirm({
  title,
  verb,
  isDangerous,
  disabled,
  onConfirm,
  onClose,
  children,
}: ConfirmProps) {
  const [failure, setFailure] = useState<Failure>();
  const { isRunning, run } = useAction(setFailure);
  const confirm = async () => {
    setFailure(undefined);
    if ((await onConfirm()) !== false) onClose();
  };
  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSubmit={() => run(confirm)}>
        {children}
        {failure && <Problem failure={failure} />}
        <div class="actions">
          <Button onClick={onClose}>{isRunning ? "Hide" : "Cancel"}</Button>
          <Button
            type="submit"
            kind={isDangerous ? "danger" : "primary"}
            isBusy={isRunning}
            disabled={disabled}
          >
            {verb}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}
