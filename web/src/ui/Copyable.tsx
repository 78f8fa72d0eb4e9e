import { Copy } from "lucide-preact";
import { announce } from "../state/toasts";
import { Button } from "./controls";
import { revealed } from "./format";
import { useAction } from "./hooks";

/** What is copied is what is shown, with hidden characters spelled out. */
export function Copyable({ text }: { text: string }) {
  const { run } = useAction();
  const shown = revealed(text);
  const copy = async () => {
    await navigator.clipboard.writeText(shown);
    announce("Copied.");
  };
  return (
    <div class="row top copyable">
      <pre class="code grow">{shown}</pre>
      <Button icon={Copy} onClick={() => run(copy)}>
        Copy
      </Button>
    </div>
  );
}
