import { Download, GitMerge, GitPullRequest, Lock } from "lucide-preact";
import { useState } from "preact/hooks";
import { Absent } from "../cluster/Absence";
import { FetchOutcome } from "../cluster/Fetch";
import { canReach, isAtHand } from "../cluster/placement";
import type { Failure } from "../protocol/failure";
import type { Fetched, MergeProposal, MergeResult, PullRequest } from "../protocol/schema";
import { canMerge, type SessionProps } from "../sessions/SessionScreen";
import { TrustDialog } from "../sessions/TrustDialog";
import { useDraft } from "../state/drafts";
import { announce } from "../state/toasts";
import { Button, Checkbox, Field, Form, Segmented, TextArea } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { useAction, useIsShown, useLoaded } from "../ui/hooks";
import { LineCounts } from "../ui/parts";
import { Empty, Note, Problem, WhenLoaded } from "../ui/states";
import { EarlierRefusal, MergeOutcome, PullRequestOutcome, summaryOf } from "./MergeOutcome";
import { WatchCard } from "./WatchCard";

type Strategy = MergeResult["strategy"];

export function Merge({ host, session }: SessionProps) {
  return (
    <div class="scroller">
      <div class="column stack">
        {!isAtHand(session) ? (
          <Absent session={session} what="the merge" />
        ) : canMerge({ host, session }) ? (
          <MergeForm host={host} session={session} />
        ) : (
          <Empty icon={Lock} title="This session cannot be merged from here">
            <p>
              Merging needs a device with the control scope, and a session that has its own
              worktree.
            </p>
          </Empty>
        )}
      </div>
    </div>
  );
}

function MergeForm({ host, session }: SessionProps) {
  const [strategy, setStrategy] = useState<Strategy>("squash");
  const proposal = useLoaded(
    () => host.call("propose_merge", { session: session.id, strategy }),
    session.id,
    `${strategy} ${session.status}`,
  );
  const draft = useDraft(host.id, `commit.${session.id}`);
  const [isEdited, setEdited] = useState(draft.text !== "");
  const [result, setResult] = useState<MergeResult>();
  const [pullRequest, setPullRequest] = useState<PullRequest | "asking">();
  const [fetched, setFetched] = useState<Fetched>();
  const [wantsWatch, setWantsWatch] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  const [lastOptions, setLastOptions] = useState({});
  const { isRunning, run } = useAction(setFailure);
  const isShown = useIsShown();
  const message = draft.text.trim() ? draft.text : null;

  const merge = (options: { dry_run?: boolean; fix?: boolean }) =>
    run(async () => {
      setLastOptions(options);
      setFailure(undefined);
      setResult(undefined);
      const [outcome] = await host.call("merge", {
        sessions: [session.id],
        strategy,
        message,
        ...options,
      });
      setResult(outcome);
      if (outcome && !isShown.current) announce(summaryOf(outcome));
      if (outcome?.outcome === "landed") draft.set("");
    });
  const fetchWork = () =>
    run(async () => {
      setFailure(undefined);
      setFetched(await host.call("fetch", { session: session.id }));
    });
  const edit = (text: string) => {
    setEdited(true);
    draft.set(text);
  };
  const openPullRequest = async () => {
    const watch = wantsWatch ? { watch: true } : {}; // An older host does not know this argument.
    setPullRequest(await host.call("pull_request", { session: session.id, message, ...watch }));
    return false; // The outcome takes the dialog's place.
  };

  const disabled = isRunning || !canReach(host, session);
  const outcome = result && (
    <MergeOutcome
      host={host}
      session={session}
      result={result}
      onFix={() => merge({ fix: true })}
    />
  );
  if (result?.outcome === "landed") return outcome;
  if (result?.code === "lands_elsewhere") return <LandsElsewhere host={host} session={session} />;
  return (
    <>
      {outcome}
      {!result && !isRunning && session.merge_refusal && (
        <EarlierRefusal host={host} session={session} />
      )}
      {typeof pullRequest === "object" && <PullRequestOutcome result={pullRequest} />}
      {fetched && <FetchOutcome result={fetched} />}
      <WatchCard host={host} session={session} />
      {failure && <Problem failure={failure} />}
      <WhenLoaded loaded={proposal} what="the merge">
        {(proposed) => (
          <Form class="card stack" onSubmit={() => merge({})}>
            <div class="row">
              <h2 class="grow">Merge into {session.target ?? "its target"}</h2>
              <LineCounts added={session.lines_added} removed={session.lines_removed} />
            </div>
            <Segmented<Strategy>
              label="Strategy"
              value={strategy}
              onChange={setStrategy}
              options={[
                ["squash", "Squash"],
                ["merge", "Merge commit"],
                ["rebase", "Rebase"],
              ]}
            />
            <Field label="Commit message">
              <TextArea
                rows={4}
                readOnly={isRunning}
                placeholder={proposed.message}
                value={isEdited ? draft.text : proposed.message}
                onText={edit}
              />
            </Field>
            <CheckHint proposal={proposed} />
            {session.conflicts.length > 0 && (
              <Note tone="attention">
                <p>This session conflicts with {session.conflicts.join(", ")}.</p>
              </Note>
            )}
            {isRunning && (
              <p class="hint" role="status">
                The host is working on it, and goes on if you leave this page.
              </p>
            )}
            <div class="actions pinned">
              {session.cluster ? (
                <Button icon={Download} disabled={disabled} onClick={fetchWork}>
                  Fetch
                </Button>
              ) : (
                <Button
                  icon={GitPullRequest}
                  disabled={disabled}
                  onClick={() => setPullRequest("asking")}
                >
                  Pull request…
                </Button>
              )}
              <Button disabled={disabled} onClick={() => merge({ dry_run: true })}>
                Dry run
              </Button>
              <Button
                type="submit"
                kind="primary"
                icon={GitMerge}
                isBusy={isRunning}
                disabled={disabled}
              >
                Merge
              </Button>
            </div>
          </Form>
        )}
      </WhenLoaded>
      {result?.code === "untrusted_config" && session.repo && (
        <TrustDialog
          host={host}
          repo={session.repo}
          onTrusted={() => merge(lastOptions)}
          onClose={() => setResult(undefined)}
        />
      )}
      {pullRequest === "asking" && (
        <Confirm
          title="Open a pull request?"
          verb="Push and open"
          disabled={disabled}
          onConfirm={openPullRequest}
          onClose={() => setPullRequest(undefined)}
        >
          <p>
            This pushes the session's work to the repository's remote. If it has an open pull
            request, that one is updated.
          </p>
          <Checkbox checked={wantsWatch} onChange={setWantsWatch}>
            Watch it: give failed checks and comments to the agent, and push its fixes
          </Checkbox>
        </Confirm>
      )}
    </>
  );
}

function LandsElsewhere({ host, session }: SessionProps) {
  return (
    <section class="card stack" role="status">
      <h2>Merge it on the machine that sent its code</h2>
      <p>
        {host.name} has only a copy of the repository, so nothing has landed. The work is kept, and
        you can go on reviewing it here.
      </p>
      <p class="advice">
        Next: on that machine, use the dashboard, or run{" "}
        <code>nucleic --host HOST merge {session.name}</code> with its name for {host.name}.
      </p>
    </section>
  );
}

function CheckHint({ proposal }: { proposal: MergeProposal }) {
  if (proposal.has_check === null)
    return <p class="hint">You will be shown the repository's settings before anything runs.</p>;
  return proposal.has_check ? (
    <p class="hint">The repository's check runs first. If it fails, nothing lands.</p>
  ) : (
    <p class="hint">
      Nothing will be tested first. For that, put <code>check = "make test"</code> in .nucleic.toml.
    </p>
  );
}
