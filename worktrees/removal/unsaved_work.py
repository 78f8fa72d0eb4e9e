"""Finds, without changing anything, what would be lost with a session's worktree and branch."""

import filecmp
import os
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.names import BRANCH_PREFIX
from nucleic.core.transcript.events import Place
from nucleic.processes.sandbox import records
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.remotes.remote_tips import untracked_tips
from nucleic.worktrees.removal import ignored_files, nested_repositories
from nucleic.worktrees.removal.nested_repositories import Nested
from nucleic.worktrees.sandboxed import receiving
from nucleic.worktrees.setup.creation import admin_folders
from nucleic.worktrees.snapshots import size_limits
from nucleic.worktrees.snapshots.capture import Work, snapshot
from nucleic.worktrees.snapshots.index_copies import private_index


@dataclass(frozen=True)
class UnsavedWork:
    work: Work | None  # This is None if the worktree is missing.
    head: str | None
    branch_tip: str | None
    staged: str | None  # The index as a tree, if it differs from both HEAD and the files.
    unlanded: tuple[str, ...]  # Tips whose work is in no target, though it may be pushed.
    # The short id and subject of each commit that is neither landed nor pushed.
    commits: tuple[str, ...]
    files: tuple[str, ...]
    ignored: tuple[str, ...]
    nested: tuple[Nested, ...]
    # A sandbox's stashes and other branches, which no other repository holds.
    side_work: tuple[str, ...] = ()

    @property
    def left_out(self) -> tuple[size_limits.LeftOut, ...]:
        return self.work.left_out if self.work else ()

    @property
    def at_risk(self) -> list[tuple[str, tuple[str, ...]]]:
        """Returns each kind of work that would be lost, with its items, to show to the user."""
        kinds = {
            "commits that have neither landed nor been pushed": self.commits,
            "uncommitted or new files": self.files,
            "files that no checkpoint holds": size_limits.described(self.left_out),
            "ignored files that are new or changed since set-up": self.ignored,
            "work inside submodules or nested repositories": tuple(n.label for n in self.nested),
        }
        return [(kind, items) for kind, items in kinds.items() if items]


def survey(git: Git, refs: Refs, place: Place, manifest: Path) -> UnsavedWork:
    """Finds the unsaved work. It raises if anything cannot be checked.

    `git` runs in the repository, not in the worktree.
    """
    git.run("rev-parse", "--git-dir")
    admin = next(iter(admin_folders(place)), None)
    side_work = receiving.take_side_work(git.in_worktree(place.worktree))
    inside = git.in_worktree(place.worktree) if os.path.lexists(place.worktree) else None
    if inside is not None:
        _require_linked(inside, admin)
    work = snapshot(inside) if inside else None
    head = work.head if work else _last_head(git, admin)
    branch_tip = history.branch_tip(git, place.branch)
    side_work = [tip for tip in side_work if tip not in (head, branch_tip)]
    tips = [*_tips(git, refs, place, work, head, branch_tip), *side_work]
    unlanded = [tip for tip in tips if not _adds_nothing(git, refs, place, tip)]
    loose = work.commit if work and not work.is_committed and work.commit in unlanded else None
    sandbox, tree = records.find(place.worktree), work.tree if work else None
    state_folder = admin if sandbox is None else sandbox.repository
    return UnsavedWork(
        work=work,
        head=head,
        branch_tip=branch_tip,
        staged=_staged(inside, work) if inside and work else None,
        unlanded=tuple(unlanded),
        commits=_unpushed(git, refs, place, [tip for tip in unlanded if tip != loose]),
        files=_changed_files(git, work) if work and loose else (),
        ignored=_ignored(inside, place, manifest) if inside else (),
        nested=tuple(nested_repositories.at_risk(git, place, state_folder, tree, manifest)),
        side_work=tuple(side_work),
    )


def is_held_elsewhere(git: Git, refs: Refs, place: Place, commit: str) -> bool:
    return _adds_nothing(git, refs, place, commit) or not _on_no_remote(git, refs, place, [commit])


def has_landed(git: Git, refs: Refs, place: Place, unsaved: UnsavedWork) -> bool:
    """Whether all of the session's work has landed. False if it has not changed anything yet."""
    if unsaved.work is None or unsaved.unlanded or unsaved.left_out:
        return False
    if not _is_as_it_started(git, refs, place, unsaved.work.commit):
        return True
    targets = _targets(git, refs, place)
    if any(history.landed_tip(git, refs, target) for target in targets):
        return True
    # A session merged with plain git looks like one that only caught up with its target. The reflog
    # tells them apart.
    moves = Git.at_root(place.worktree, git.env).query("log", "-g", "--format=%H %gs", "HEAD", "--")
    entries = (line.partition(" ") for line in (moves or "").split("\n"))
    own = next((commit for commit, _, how in entries if how.startswith("commit")), None)
    return own is not None and any(history.is_ancestor(git, own, target) for target in targets)


def _require_linked(inside: Git, admin: Path | None) -> None:
    found = inside.run("rev-parse", "--absolute-git-dir")
    if admin is None or not admin.samefile(found):
        raise NucleicError(
            "git_failed", f"{inside.cwd} is no longer a worktree of its repository.", ""
        )


def _last_head(git: Git, admin: Path | None) -> str | None:
    if admin is None:
        return None
    return git.query("rev-parse", "--verify", "--quiet", f"worktrees/{admin.name}/HEAD")


def _tips(
    git: Git, refs: Refs, place: Place, work: Work | None, head: str | None, branch_tip: str | None
) -> list[str]:
    files = work.commit if work else git.query("rev-parse", "--verify", "--quiet", refs.latest)
    tips = [files, head, branch_tip]
    if files and files != head and _is_in_a_target(git, refs, place, files):
        # These files have landed, so the commits that led to them need no rescue, unless the files
        # merely undo those commits.
        supersedes = not _is_as_it_started(git, refs, place, files)
        tips = [tip for tip in tips if tip != head or not supersedes]
    return list(dict.fromkeys(filter(None, tips)))


def _adds_nothing(git: Git, refs: Refs, place: Place, commit: str) -> bool:
    return _is_in_a_target(git, refs, place, commit) or _is_as_it_started(git, refs, place, commit)


def _is_as_it_started(git: Git, refs: Refs, place: Place, commit: str) -> bool:
    return _tree(git, commit) == _tree(git, history.starting_point(git, refs, place, commit))


def _is_in_a_target(git: Git, refs: Refs, place: Place, commit: str) -> bool:
    """Whether a target has the commit's work. It compares content: a squash leaves no ancestry."""
    for target in _targets(git, refs, place):
        if history.is_ancestor(git, commit, target):
            return True
        if git.query("merge-base", commit, target) is not None:
            merged = history.merge_onto(git, refs, commit, target)
            if merged.is_clean and merged.tree == _tree(git, target):
                return True
    return False


def _targets(git: Git, refs: Refs, place: Place) -> list[str]:
    """Returns the tips of the target, its remote copies, and branches the session landed on."""
    listing, tips = ("for-each-ref", "--format=%(refname) %(objectname) %(upstream)"), []
    if place.target is not None:
        found = git.run(*listing, f"refs/heads/{place.target}", f"refs/remotes/*/{place.target}")
        for _, tip, *upstream in (line.split() for line in found.splitlines()):
            tips += [tip, *(git.query("rev-parse", "--verify", "-q", name) for name in upstream)]
    for result in git.run("for-each-ref", "--format=%(refname:lstrip=-1)", refs.landings).split():
        if not any(tip and history.is_ancestor(git, result, tip) for tip in tips):
            holders = git.query(*listing, "--contains", result, "refs/heads", "refs/remotes") or ""
            rows = (line.split() for line in holders.splitlines())
            tips += [
                tip for name, tip, *_ in rows if _proves_landing(git, refs, place, name, result)
            ][:1]
    return list(dict.fromkeys(filter(None, tips)))


def _proves_landing(git: Git, refs: Refs, place: Place, ref: str, result: str) -> bool:
    """Whether the branch `ref` containing `result` proves that the work has landed.

    A session's branch counts only if the landing was made on it. Otherwise it may merely have
    started from a landing that was later undone.
    """
    branch = ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]
    if branch.partition("/")[0] not in (BRANCH_PREFIX, place.branch.partition("/")[0]):
        return True
    return git.query("rev-parse", "--verify", "-q", refs.landed_on(result, branch)) is not None


def _unpushed(git: Git, refs: Refs, place: Place, tips: list[str]) -> tuple[str, ...]:
    if not tips:
        return ()
    targets = _targets(git, refs, place)
    landed = filter(None, (history.landed_tip(git, refs, target) for target in targets))
    return _on_no_remote(git, refs, place, tips, place.base_commit, *targets, *landed)


def _on_no_remote(
    git: Git, refs: Refs, place: Place, tips: list[str], *known: str
) -> tuple[str, ...]:
    """Lists the short id and subject of each commit that no remote or `known` commit holds."""

    def listed(*more: str) -> tuple[str, ...]:
        # A remote's tip may be unknown here. `--missing` keeps a partial clone from fetching it.
        options = ("--no-commit-header", "--format=%h %s", "--missing=allow-any", *tips)
        excluded = "".join(f"^{commit}\n" for commit in (*known, *more)).encode()
        others = ("--ignore-missing", "--stdin", "--not", "--remotes", "--")
        return tuple(
            filter(None, git.run("rev-list", *options, *others, stdin=excluded).split("\n"))
        )

    if (commits := listed()) and (more := untracked_tips(git, refs, place.branch)):
        return listed(*more)
    return commits


def _changed_files(git: Git, work: Work) -> tuple[str, ...]:
    listed = git.run("diff-tree", "-r", "-z", "--name-only", work.head, work.tree)
    return tuple(listed.split("\0")[:-1]) or ("(a merge that is under way)",)


def _staged(inside: Git, work: Work) -> str | None:
    with private_index(inside) as private:
        tree = private.query("write-tree")  # `write-tree` fails during a conflict.
    return None if tree in (work.tree, _tree(inside, work.head)) else tree


def _ignored(inside: Git, place: Place, manifest: Path) -> tuple[str, ...]:
    def is_a_copy(path: str) -> bool:
        ours, theirs = Path(place.worktree, path), Path(place.repo, path)
        if ours.is_symlink() or not theirs.is_file():
            return False
        is_separate = not theirs.resolve().is_relative_to(Path(place.worktree).resolve())
        return is_separate and filecmp.cmp(ours, theirs, shallow=False)

    changed = ignored_files.changed_since_set_up(inside, manifest)
    # A set-up that never finished wrote no manifest, but did copy the .worktreeinclude files.
    return tuple(changed if manifest.exists() else (p for p in changed if not is_a_copy(p)))


def _tree(git: Git, commit: str) -> str:
    return git.run("rev-parse", "--verify", f"{commit}^{{tree}}")
