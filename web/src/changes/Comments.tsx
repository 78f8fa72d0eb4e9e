import { MessageSquare, Send, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { canReach } from "../cluster/placement";
import type { Failure } from "../protocol/failure";
import type { Comment } from "../protocol/schema";
import type { SessionProps } from "../sessions/SessionScreen";
import { useDraft } from "../state/drafts";
import { announce } from "../state/toasts";
import { Button, Field, TextArea } from "../ui/controls";
import { Confirm, Dialog } from "../ui/Dialog";
import { onOneLine, plural, revealed } from "../ui/format";
import { useAction, useLoaded } from "../ui/hooks";
import { Empty, Problem, WhenLoaded } from "../ui/states";
import { labelOf, type Target } from "./selection";

const QUOTED_LINES_MAX = 6;

export type Comments = ReturnType<typeof useComments>;

/** The comments that the host keeps for a session until they are sent. */
export function useComments({ host, session }: SessionProps) {
  const [refreshes, setRefreshes] = useState(0);
  const refresh = () => setRefreshes((number) => number + 1);
  const loaded = useLoaded(
    () => host.call("comments", { session: session.id }),
    session.id,
    [session.unsent_comments, session.turns, canReach(host, session), refreshes].join(),
  );
  const drop = ({ id }: Comment) =>
    host.call("drop_comment", { session: session.id, comment: id }).finally(refresh);
  const canChange = host.can("control") && session.status !== "archived";
  return { ...loaded, refresh, drop, canChange, isLive: canReach(host, session) };
}

export function CommentDialog({
  host,
  session,
  target,
  onAdded,
  onClose,
}: SessionProps & { target: Target; onAdded: () => void; onClose: () => void }) {
  const draft = useDraft(host.id, `comment.${session.id}`);
  const add = async () => {
    const { line, end_line, removed } = target;
    await draft.submit({ line, end_line, removed }, (_, id) =>
      host.call("add_comment", { session: session.id, text: draft.text, ...target }, id),
    );
    onAdded();
  };
  return (
    <Confirm
      title={onOneLine(labelOf(target))}
      verb="Add comment"
      disabled={!draft.text.trim() || !canReach(host, session)}
      onConfirm={add}
      onClose={onClose}
    >
      <Quote lines={target.quote} />
      <Field label="Comment" hint="Comments are gathered, and go to the agent when you send them.">
        <TextArea autofocus rows={3} value={draft.text} onText={draft.set} />
      </Field>
    </Confirm>
  );
}

function Quote({ lines }: { lines: string[] }) {
  const more = lines.length - QUOTED_LINES_MAX;
  return (
    <pre class="code quote">
      {revealed(lines.slice(0, QUOTED_LINES_MAX).join("\n"))}
      {more > 0 && `\n… and ${plural(more, "more line")}`}
    </pre>
  );
}

export function CommentCard(props: { comment: Comment; comments: Comments; isQuoting?: boolean }) {
  const { comment, comments } = props;
  const [failure, setFailure] = useState<Failure>();
  const { isRunning, run } = useAction(setFailure);
  const label = onOneLine(labelOf(comment));
  return (
    <div class="comment stack tight">
      <div class="row top">
        <div class="grow">
          <p class="hint">{label}</p>
          <p class="prewrap">{comment.text}</p>
        </div>
        {comments.canChange && (
          <Button
            kind="quiet"
            icon={Trash2}
            aria-label={`Drop the comment on ${label}`}
            title="Drop this comment"
            isBusy={isRunning}
            disabled={!comments.isLive}
            onClick={() => run(() => comments.drop(comment))}
          />
        )}
      </div>
      {props.isQuoting && <Quote lines={comment.quote} />}
      {failure && <Problem failure={failure} />}
    </div>
  );
}

export function CommentsButton({
  host,
  session,
  comments,
  onSent,
}: SessionProps & { comments: Comments; onSent: () => void }) {
  const [isOpen, setOpen] = useState(false);
  const close = () => setOpen(false);
  const number = comments.value?.length ?? 0;
  const send = async () => {
    const sent = await host
      .call("send_comments", { session: session.id })
      .finally(comments.refresh);
    onSent();
    announce(
      sent.length
        ? `Sent ${plural(sent.length, "comment")} as one message.`
        : "The comments had been sent already.",
    );
  };
  const list = (
    <WhenLoaded loaded={comments} what="the comments">
      {(all) =>
        all.length ? (
          all.map((each) => (
            <CommentCard key={each.id} comment={each} comments={comments} isQuoting />
          ))
        ) : (
          <Empty icon={MessageSquare} title="No comments are waiting">
            <p>Comments on lines of the changes are gathered here, and sent as one message.</p>
          </Empty>
        )
      }
    </WhenLoaded>
  );
  const canSend = comments.canChange && number > 0;
  return (
    <>
      <Button
        kind={canSend ? "primary" : undefined}
        icon={canSend ? Send : MessageSquare}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        {number ? plural(number, "comment") : "Comments"}
      </Button>
      {isOpen &&
        (canSend ? (
          <Confirm
            title="Comments"
            verb={`Send to ${session.agent ?? "the agent"}`}
            disabled={!canReach(host, session)}
            onConfirm={send}
            onClose={close}
          >
            {list}
          </Confirm>
        ) : (
          <Dialog title="Comments" onClose={close}>
            {list}
          </Dialog>
        ))}
    </>
  );
}
