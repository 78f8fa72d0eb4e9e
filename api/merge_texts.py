"""What a merge writes: commit messages, and the prompt that hands a problem to the agent."""

from collections.abc import Sequence

from nucleic.core import events as e
from nucleic.core.text import cut, one_line, printable
from nucleic.store.home import SessionFolder
from nucleic.store.transcript import Reader, whole
from nucleic.worktrees.git import Git
from nucleic.worktrees.refusals import Refusal

_HANDOVER = "Your work could not be landed on "
_SUBJECT_CHARS_MAX = 72
_BODY_CHARS_MAX = 2000
_LISTED_MAX = 100


def from_prompts(folder: SessionFolder, name: str) -> str:
    """What the user has asked for since the last landing."""
    queued: dict[int, str] = {}
    asked: list[str] = []
    for record in Reader(folder, 0).read():
        match record.event:
            case e.PromptQueued(origin="user"):
                prompt = whole(folder, record).event
                if isinstance(prompt, e.PromptQueued) and not prompt.text.startswith(_HANDOVER):
                    queued[record.seq] = cut(printable(prompt.text).strip(), _BODY_CHARS_MAX)
            case e.TurnStarted(prompt=int(seq)) | e.TurnSteered(prompt=seq):
                asked.append(queued.pop(seq, ""))
            case e.Landed(has_newer_work=False):
                asked.clear()
    first, *later = list(filter(None, asked)) or [f"Work from {name}"]
    subject = one_line(first.split("\n")[0], _SUBJECT_CHARS_MAX)
    return _paragraphs(subject, "" if first == subject else first, _bullets(later))


def from_commits(git: Git, head: str, *known: str | None) -> str | None:
    """What the agent says of the commits that those `known` do not hold."""
    options = ("-z", "--reverse", "--no-merges", "--no-show-signature", "--format=%B")
    listed = git.run("log", *options, head, "--not", *filter(None, known), "--")
    messages = [message.strip() for message in listed.split("\0") if message.strip()]
    if len(messages) < 2:
        return messages[0] if messages else None
    subjects = [message.split("\n")[0] for message in messages]
    return _paragraphs(subjects[0], _bullets(subjects))


def handover(
    refusal: Refusal,
    target: str,
    conflicts: Sequence[str],
    check: str | None,
    *,
    rebase: str | None,
) -> str:
    """`rebase` is the command for it, where that is the strategy."""
    parts = [f"{_HANDOVER}{target}."]
    if rebase:
        parts.append(f"Rebase it onto {target}, resolving any conflicts:\n{_quoted(rebase)}")
    else:
        parts.append(
            f"{target} has been merged into your worktree. If that merge is still open, do not "
            "abort it: it is committed for you when your work lands."
        )
    if conflicts:
        files = _quoted("\n".join(conflicts[:_LISTED_MAX]))
        parts.append(
            f"These files conflict:\n{files}\nEdit them so that the intent of both sides is kept "
            "and no conflict marker is left. Where one has no markers, because it is binary or "
            "one side deleted it, settle it with git add or git rm."
        )
    if refusal.code == "check_failed":
        parts.append(f"This check must pass on the merged result:\n{_quoted(check or '')}")
        parts.append(f"It failed, and printed:\n{_quoted(refusal.output)}\nFix the cause.")
    return _paragraphs(*parts, f"Do not change the branch {target} itself.")


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in printable(text).strip("\n").splitlines() or [""])


def _bullets(texts: Sequence[str]) -> str:
    return "\n".join(f"- {one_line(text)}" for text in texts[:_LISTED_MAX])


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
