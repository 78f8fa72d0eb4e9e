import { Trash2, Wrench } from "lucide-preact";
import { useState } from "preact/hooks";
import { canReach } from "../cluster/placement";
import { Failure } from "../protocol/failure";
import type { MergeResult, PullRequest } from "../protocol/schema";
import { href } from "../routes";
import { RemoveDialog } from "../sessions/RemoveDialog";
import type { SessionProps } from "../sessions/SessionScreen";
import { Button } from "../ui/controls";
import { plural } from "../ui/format";
import { useLoaded } from "../ui/hooks";
import { Output, OutsideLink } from "../ui/parts";
import { Explanation, Note, WhenLoaded } from "../ui/states";

const OUTPUT_CHARS_MAX = 200_000;

function titleOf({ outcome, target, commit, handed_over }: MergeResult): string {
  if (handed_over) return "The agent was asked to fix it";
  return {
    landed: `Landed on ${target ?? ""} as ${commit?.slice(0, 10) ?? ""}`,
    would_land: `It would land on ${target ?? ""}`,
    up_to_date: "There is nothing new to merge",
    conflict: "It conflicts, so nothing landed",
    check_failed: "The check failed, so nothing landed",
    refused: "Nothing landed",
    error: "The merge failed",
  }[outcome];
}

/** The outcome in a message, for a user who has left the screen. */
export function summaryOf(result: MergeResult): string | Failure {
  const text = `${result.name}: ${titleOf(result)}.`;
  return result.code ? new Failure(result.code, `${text} ${result.message ?? ""}`) : text;
}

export function MergeOutcome({
  host,
  session,
  result,
  onFix,
}: SessionProps & { result: MergeResult; onFix: () => void }) {
  const [isRemoving, setRemoving] = useState(false);
  const { outcome, files, left_out: leftOut } = result;
  const isGood = outcome === "landed" || outcome === "would_land";
  const canFix = (outcome === "conflict" || outcome === "check_failed") && !result.handed_over;
  return (
    <section class="card stack" role="status">
      <h2 class={isGood ? "good" : outcome === "up_to_date" || result.handed_over ? "" : "bad"}>
        {titleOf(result)}
      </h2>
      {isGood && (
        <p>
          It changes {plural(files.length, "file")}.{" "}
          {result.checked ? "The check passed." : "No check is set, so nothing was tested."}
        </p>
      )}
      {result.message && (
        <Explanation
          failure={
            new Failure(
              result.code ?? "",
              result.message,
              canFix || result.handed_over ? [] : [result.fix ?? ""],
            )
          }
        />
      )}
      {outcome === "conflict" && <pre class="code">{files.join("\n")}</pre>}
      {leftOut.length > 0 && (
        <Note tone="attention">
          <p>These stay behind in the worktree: {leftOut.join(", ")}</p>
        </Note>
      )}
      {result.output ? (
        <Output text={result.output} />
      ) : (
        result.checked && <CheckOutput host={host} session={session} />
      )}
      <div class="actions">
        {canFix && (
          <Button kind="primary" icon={Wrench} disabled={!canReach(host, session)} onClick={onFix}>
            Have the agent fix it
          </Button>
        )}
        {result.handed_over && (
          <a class="button" href={href("sessions", host.id, session.id)}>
            Follow the conversation
          </a>
        )}
        {outcome === "landed" && (
          <>
            <Button icon={Trash2} onClick={() => setRemoving(true)}>
              Remove the session…
            </Button>
            <a class="button primary" href={href()}>
              Back to the inbox
            </a>
          </>
        )}
      </div>
      {isRemoving && (
        <RemoveDialog host={host} session={session} onClose={() => setRemoving(false)} />
      )}
    </section>
  );
}

function CheckOutput({ host, session }: SessionProps) {
  const loaded = useLoaded(async () => {
    let text = "";
    for (let offset: number | null = 0; offset !== null;) {
      const page: { text: string; next_offset: number | null } = await host.call("script_output", {
        session: session.id,
        script: "check",
        offset,
      });
      [text, offset] = [(text + page.text).slice(-OUTPUT_CHARS_MAX), page.next_offset];
    }
    return text;
  }, session.id);
  return (
    <WhenLoaded loaded={loaded} what="the check's output">
      {(text) => text && <Output text={text} />}
    </WhenLoaded>
  );
}

export function EarlierRefusal({ host, session }: SessionProps) {
  // The feed of sessions leaves the output out.
  const { value } = useLoaded(
    () => host.call("session", { session: session.id }),
    session.id,
    session.merge_message,
  );
  return (
    <section class="card stack">
      <h2 class="bad">The last merge was refused</h2>
      <p class="prewrap">{session.merge_message}</p>
      {value?.merge_output && <Output text={value.merge_output} />}
    </section>
  );
}

export function PullRequestOutcome({
  result: { outcome, remote, branch, url, fix },
}: {
  result: PullRequest;
}) {
  return (
    <section class="card stack" role="status">
      <h2 class="good">
        {outcome === "pushed" ? `Pushed ${branch} to ${remote}` : `The pull request is ${outcome}`}
      </h2>
      {url && <OutsideLink url={url} />}
      {fix && <p class="advice">Next: {fix}</p>}
    </section>
  );
}
