"""Saves what a removal would lose. It deletes nothing, so it can be interrupted and repeated."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.transcript.events import Place
from nucleic.processes.sandbox import records
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.removal import copying
from nucleic.worktrees.removal.unsaved_work import UnsavedWork
from nucleic.worktrees.snapshots import checkpoints
from nucleic.worktrees.snapshots.capture import PRIVATE_EMAIL, Work, private_commit

_STAGED = "Staged files"


@dataclass(frozen=True)
class Rescued:
    """What a rescue ref says of the worktree as it was."""

    commit: str  # It holds the files, committed or not.
    head: str
    branch_tip: str
    index: str  # A commit that holds the staged files.
    merging: str | None  # The other side of a merge that was under way.
    refs: dict[str, str]  # The session's other refs, with their commits.


def keep_commits(git: Git, refs: Refs, place: Place, unsaved: UnsavedWork) -> bool:
    """Writes the rescue ref: a commit of the worktree's files on top of HEAD.

    Returns whether the ref exists afterwards.
    """
    latest, earlier = (
        git.query("rev-parse", "-q", "--verify", r) for r in (refs.latest, refs.rescue)
    )
    files = unsaved.work.commit if unsaved.work else latest or unsaved.head or unsaved.branch_tip
    if files is None:
        return earlier is not None
    staged = unsaved.staged and private_commit(git, unsaved.staged, [unsaved.head], _STAGED)
    others = _other_refs(git, refs)
    # The checkpoints of the turns need not be parents, because the latest descends from them.
    apart = [commit for ref, commit in others.items() if not ref.startswith(f"{refs.root}/turn/")]
    parents = [unsaved.head, unsaved.branch_tip, files, staged, latest, earlier, *apart]
    parents += unsaved.side_work
    message = f"Rescue {place.branch}\n\nThe branch was at {unsaved.branch_tip or 'no commit'}.\n\n"
    facts = {"staged": staged, "merging": unsaved.work and unsaved.work.merging, **others}
    facts |= {f"stash-or-branch-{n}": tip for n, tip in enumerate(unsaved.side_work, 1)}
    message += "".join(f"{commit} {what}\n" for what, commit in facts.items() if commit)
    tree = f"{files}^{{tree}}"
    if earlier is not None and unsaved.work and _only_lacks_files(git, earlier, unsaved.work):
        tree = f"{earlier}^{{tree}}"
    commit = private_commit(git, tree, parents, message)
    git.run("update-ref", refs.rescue, commit)
    return True


def read(git: Git, refs: Refs) -> Rescued | None:
    """Reads what `keep_commits` wrote. Returns None if the rescue ref is gone."""
    if (commit := checkpoints.find(git, refs.rescue)) is None:
        return None
    message, head = _logged(git, commit, "%B"), git.run("rev-parse", f"{commit}^")
    if _logged(git, head, "%ae") == PRIVATE_EMAIL:  # Only a checkpoint was left to rescue.
        head = checkpoints.head_of(git, head)
    tip = re.search(r"^The branch was at ([0-9a-f]+)\.$", message, re.M)
    facts = {what: named for named, what in re.findall(r"^([0-9a-f]{40,}) (\S+)$", message, re.M)}
    merging = facts.get("merging")
    return Rescued(
        commit=commit,
        head=head,
        branch_tip=tip[1] if tip else head,
        # A merge's conflicts cannot be staged again, and its commit must not undo the other side.
        index=facts.get("staged") or (commit if merging else head),
        merging=merging,
        refs={ref: named for ref, named in facts.items() if ref.startswith(f"{refs.root}/")},
    )


def retire(git: Git, refs: Refs) -> None:
    """Renames the rescue ref of a session that has been restored, in one transaction."""
    if (commit := checkpoints.find(git, refs.rescue)) is not None:
        commands = f"update {refs.root}/restored {commit}\ndelete {refs.rescue}\n"
        git.run("update-ref", "--stdin", stdin=commands.encode())


def keep_files(git: Git, place: Place, unsaved: UnsavedWork, folder: Path) -> None:
    """Copies into `folder` what the rescue ref cannot hold.

    Files go under files/, at their path in the worktree. Submodules that are not checked out go
    under modules/.
    """
    paths = [*unsaved.ignored, *(path for each in unsaved.left_out for path in each.paths)]
    if paths or unsaved.nested:
        folder.parent.mkdir(0o700, exist_ok=True)
    for path in (*paths, *(inner.path for inner in unsaved.nested if inner.path)):
        copying.copy(Path(place.worktree), folder / "files", path)
    sandbox = records.find(place.worktree)
    # A submodule's git folder is `worktrees/NAME/modules/...`, or `modules/...` in a sandbox's.
    outer, depth = (sandbox.repository.resolve(), 1) if sandbox else (Path(place.git_dir), 3)
    for inner in unsaved.nested:
        if "modules" in inner.git_dir.parts and inner.git_dir.is_relative_to(outer):
            name = "/".join(inner.git_dir.relative_to(outer).parts[depth:])
            path = f"files/{inner.path}" if inner.path else f"modules/{name}"
            _make_standalone(git, inner.git_dir, folder, path)


def restore_command(place: Place, refs: Refs, folder: Path) -> str:
    """Returns a shell command that restores the work in a worktree beside the user's checkout.

    What was uncommitted stays uncommitted.
    """
    label = f"rescued-{refs.session_id}"
    there = f"{place.repo}-{label}"
    steps = [
        ["git", "-C", place.repo, "worktree", "add", "-b", label, there, f"{refs.rescue}^"],
        ["git", "-C", there, "restore", "--source", refs.rescue, "."],
    ]
    if (folder / "files").is_dir():
        steps.append(["cp", "-RPpf", f"{folder}/files/.", there])
    return " && ".join(map(shlex.join, steps))


def _other_refs(git: Git, refs: Refs) -> dict[str, str]:
    listed = git.run("for-each-ref", "--format=%(objecttype) %(objectname) %(refname)", refs.root)
    rows = (line.split(" ") for line in listed.split("\n") if line)
    return {ref: named for kind, named, ref in rows if kind == "commit" and ref != refs.rescue}


def _logged(git: Git, commit: str, placeholder: str) -> str:
    return git.run("log", "-1", "--no-show-signature", f"--format={placeholder}", commit, "--")


def _only_lacks_files(git: Git, earlier: str, work: Work) -> bool:
    """Whether the work differs from an earlier rescue only by deleted files.

    That happens after a teardown that cleans up, and a restore should still bring the files back.
    """
    is_same_head = git.query("rev-parse", "--verify", "--quiet", f"{earlier}^") == work.head
    return is_same_head and not git.run("diff-tree", "-r", "--diff-filter=d", earlier, work.tree)


def _make_standalone(git: Git, git_dir: Path, folder: Path, path: str) -> None:
    """Copies a submodule's repository out of the worktree's git folder, which will be deleted."""
    target = copying.made_folder(folder, f"{path}/.git")
    copying.copy_contents(git_dir, target)
    if not (target / "config").is_symlink():  # Git would edit the file that the link leads to.
        git.attempt("config", "--file", str(target / "config"), "--unset", "core.worktree")
