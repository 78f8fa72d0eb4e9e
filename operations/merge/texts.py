"""Writes a merge's commit messages, and the prompt that asks the agent to fix a problem."""

from collections.abc import Sequence

from nucleic.core.text.display import cut, printable
from nucleic.core.text.excerpts import is_long, last_lines
from nucleic.core.transcript import events as e
from nucleic.core.workflows.prompts import CONTEXT_OPENING, FEEDBACK_OPENING, quoted
from nucleic.core.workflows.watch.planning import FIX_OPENING
from nucleic.operations.merge import commit_messages
from nucleic.operations.merge.commit_messages import paragraphs
from nucleic.operations.merge.results import Strategy
from nucleic.operations.review import comment_texts
from nucleic.store.home import SessionFolder
from nucleic.store.transcript.reader import Reader, whole
from nucleic.worktrees.git import Git
from nucleic.worktrees.refusals import Refusal

HANDOVER = "Your work could not be landed on "
_UPDATE_HANDOVER = "Your work conflicts with the new commits of "
# These open the prompts that Nucleic writes, which make poor commit messages.
_NOT_TASKS = (HANDOVER, _UPDATE_HANDOVER, comment_texts.OPENING, FEEDBACK_OPENING, FIX_OPENING)
_PROMPT_CHARS_MAX = 4000
LISTED_MAX = 100
_OUTPUT_LINES_MAX = 60


def from_prompts(folder: SessionFolder, name: str) -> str:
    """Writes a commit message from the user's first task since the last landing.

    Follow-ups are left out. They steer the agent, and say little about the finished change.
    """
    queued: dict[int, str] = {}
    asked: list[str] = []
    issue_at = None
    for record in Reader(folder, 0).read():
        match record.event:
            case e.SessionStarted(issue=str()):
                issue_at = record.seq + 1
            case e.PromptQueued(text=text) if record.seq == issue_at:
                queued[record.seq] = text.partition("\n")[0]  # The rest is other people's text.
            case e.PromptQueued(origin="user"):
                prompt = whole(folder, record).event
                if isinstance(prompt, e.PromptQueued) and not prompt.text.startswith(_NOT_TASKS):
                    text = printable(prompt.text.partition(CONTEXT_OPENING)[0])
                    queued[record.seq] = cut(text.strip(), _PROMPT_CHARS_MAX)
            case e.TurnStarted(prompt=int(seq)) | e.TurnSteered(prompt=seq):
                asked.append(queued.pop(seq, ""))
            case e.Landed(has_newer_work=False):
                asked.clear()
    task = next(filter(commit_messages.names_a_task, asked), None)
    return f"Work from {name}" if task is None else commit_messages.of_prompt(task)


def from_commits(git: Git, head: str, *known: str | None) -> str | None:
    """Combines the messages of the commits of `head` that the `known` commits do not contain."""
    options = ("-z", "--reverse", "--no-merges", "--no-show-signature", "--format=%B")
    listed = git.run("log", *options, head, "--not", *filter(None, known), "--")
    messages = [message.strip() for message in listed.split("\0") if message.strip()]
    return commit_messages.of_commits(messages) if messages else None


def of_result(git: Git, commit: str, strategy: Strategy) -> str | None:
    """Returns a commit's message as the user's hooks left it. A rebase has no single message."""
    if strategy == "rebase":
        return None
    return git.run("log", "-1", "--no-show-signature", "--format=%B", commit, "--").strip()


def handover(
    refusal: Refusal,
    target: str,
    conflicts: Sequence[str],
    check: str | None,
    *,
    rebase: str | None,
) -> str:
    """Writes the prompt that asks the agent to fix a refused merge.

    With the rebase strategy, `rebase` is the git command that the agent should run.
    """
    steps = _steps(refusal, target, conflicts, check, rebase)
    return paragraphs(f"{HANDOVER}{target}.", *steps)


def update_handover(
    refusal: Refusal, target: str, conflicts: Sequence[str], *, rebase: str | None
) -> str:
    """Writes the prompt that asks the agent to resolve the conflicts of an update."""
    steps = _steps(refusal, target, conflicts, None, rebase)
    return paragraphs(f"{_UPDATE_HANDOVER}{target}.", *steps)


def _steps(
    refusal: Refusal, target: str, conflicts: Sequence[str], check: str | None, rebase: str | None
) -> list[str]:
    parts = []
    if rebase:
        parts.append(f"Rebase it onto {target}, resolving any conflicts:\n{quoted(rebase)}")
    else:
        parts.append(
            f"{target} has been merged into your worktree. If that merge is still open, do not "
            "abort it: it is committed for you when your work lands."
        )
    if conflicts:
        files = quoted("\n".join(conflicts[:LISTED_MAX]))
        if len(conflicts) > LISTED_MAX:
            files += (
                f"\nSo do {len(conflicts) - LISTED_MAX:,} more. While the merge or rebase is "
                "open, this lists them all: git diff --name-only --diff-filter=U"
            )
        parts.append(
            f"These files conflict:\n{files}\nEdit them so that the intent of both sides is kept "
            "and no conflict marker is left. Where one has no markers, because it is binary or "
            "one side deleted it, settle it with git add or git rm."
        )
    if refusal.code == "check_failed":
        parts.append(f"This check must pass on the merged result:\n{quoted(check or '')}")
        output = quoted("\n".join(last_lines(refusal.output, _OUTPUT_LINES_MAX)))
        if is_long(refusal.output, _OUTPUT_LINES_MAX):  # The message says how to see the rest.
            parts.append(f"{refusal.message}\nIts output ends with:\n{output}\nFix the cause.")
        else:
            parts.append(f"It failed, and printed:\n{output}\nFix the cause.")
    return [*parts, f"Do not change the branch {target} itself."]
