import { X } from "lucide-preact";
import { dismiss, toasts } from "../state/toasts";
import { Button } from "../ui/controls";
import { Explanation } from "../ui/states";

/** Messages take a strip of their own below the screen, so that they never cover a control. */
export function Toasts() {
  return (
    <div class="toasts" role="log" aria-label="Messages">
      {toasts.value.map(({ id, content }) =>
        typeof content === "string" ? (
          <p key={id} class="toast">
            {content}
          </p>
        ) : (
          <div key={id} class="toast failed">
            <Explanation failure={content} />
            <Button kind="quiet" icon={X} aria-label="Dismiss" onClick={() => dismiss(id)} />
          </div>
        ),
      )}
    </div>
  );
}
