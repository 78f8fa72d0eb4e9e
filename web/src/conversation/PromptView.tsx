import { Undo2 } from "lucide-preact";
import { fetched, SentFiles, type Thumbnails } from "../attachments/SentFiles";
import { attach } from "../attachments/useFiles";
import { canReach } from "../cluster/placement";
import type { SessionProps } from "../sessions/SessionScreen";
import { useDraft } from "../state/drafts";
import { announce } from "../state/toasts";
import { plural } from "../ui/format";
import { useAction } from "../ui/hooks";
import type { Entry, Prompt } from "./entries";

interface Props extends SessionProps {
  entry: Prompt;
  entries: Entry[];
  thumbnails: Thumbnails;
}

export function PromptView({ host, session, entry, entries, thumbnails }: Props) {
  const note = {
    queued: "Queued",
    cancelled: "Never ran",
    withdrawn: "Withdrawn",
    sent: entry.delivery === "steer" && "Steered",
  }[entry.state];
  return (
    <div class={`entry prompt ${entry.state}`}>
      <p class="bubble prewrap">
        <span class="visually-hidden">You: </span>
        {entry.text}
      </p>
      {entry.attachments.length > 0 && (
        <SentFiles
          host={host}
          session={session}
          seq={entry.key}
          files={entry.attachments}
          thumbnails={thumbnails}
        />
      )}
      {note && (
        <p class="row hint">
          {note}
          {entry.state === "queued" && host.can("control") && Boolean(session.queued_prompts) && (
            <Withdraw host={host} session={session} entries={entries} />
          )}
        </p>
      )}
    </div>
  );
}

/** The host withdraws the whole queue. Its texts and files go back into the composer. */
function Withdraw({ host, session, entries }: SessionProps & { entries: Entry[] }) {
  const draft = useDraft(host.id, `message.${session.id}`);
  const { isRunning, run } = useAction();
  const withdraw = async () => {
    const texts = await host.call("unsend", { session: session.id });
    if (!texts.length) {
      announce("Nothing was withdrawn, because the agent has it already.");
      return;
    }
    draft.prepend(texts.join("\n\n"));
    announce(`Put ${plural(texts.length, "message")} back into the composer.`);
    for (const entry of entries) {
      if (entry.type !== "prompt" || entry.state !== "queued" || !texts.includes(entry.text))
        continue;
      for (const index of entry.attachments.keys()) {
        const { name, bytes } = await fetched(host, { session: session.id, seq: entry.key, index });
        await attach(draft, [new File([bytes], name)]);
      }
    }
  };
  return (
    <button
      type="button"
      class="text-button"
      disabled={isRunning || !canReach(host, session)}
      onClick={() => run(withdraw)}
    >
      <Undo2 size={15} /> {session.queued_prompts === 1 ? "Withdraw" : "Withdraw all"}
    </button>
  );
}
