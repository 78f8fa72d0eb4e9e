"""Builds the commit that is to land, in a scratch worktree that nobody else works in."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from nucleic.core.transcript.events import Place
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.history import descending_from
from nucleic.worktrees.merge import private_repository
from nucleic.worktrees.merge.worktree_checks import admin_dir, changed_files
from nucleic.worktrees.refusals import Refusal, named
from nucleic.worktrees.review.unresolved import unmerged_files
from nucleic.worktrees.setup import filters
from nucleic.worktrees.setup.creation import forget

# Whatever the user's settings, a rebase here moves no other branch and gives linear history.
_PLAIN_REBASE = ("--merge", "--no-autosquash", "--no-autostash", "--no-update-refs", "--quiet")
_PLAIN_SETTINGS = {"rebase.rebaseMerges": "false", "rerere.enabled": "false"}


@contextlib.contextmanager
def scratch_worktree(
    git: Git, place: Place, path: Path, branch: str, head: str, tree: str
) -> Iterator[Git]:
    """Yields a worktree on `branch` at `head`, with the files of `tree` checked out and staged.

    It belongs to a private copy of the repository, so hooks and checks see the branch that the
    work is for, and cannot move the real one. `git` is in the session's worktree.
    """
    try:
        remove_scratch(place, git.env, path)
        copy = private_repository.create(git, place, _repository_folder(place, path))
        copy.run("update-ref", f"refs/heads/{branch}", head)
        copy.run("worktree", "add", "--quiet", "--force", "--no-checkout", str(path), branch)
        # The worktree would inherit the user's sparse checkout, but a check needs every file.
        scratch = Git.at_root(str(path), git.env).configured({"core.sparseCheckout": "false"})
        filters.share_keys([admin_dir(git), Path(place.git_dir)], admin_dir(scratch))
        checkout = ("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        scratch.run(*checkout, timeout_s=WORK_TIMEOUT_S)
        yield scratch
    finally:
        remove_scratch(place, git.env, path)


def _repository_folder(place: Place, scratch: Path) -> Path:
    """Returns the folder for the private copy of the repository.

    It is inside the real git folder, so that `includeIf "gitdir:"` settings apply to it too.
    """
    key = hashlib.sha256(os.fsencode(scratch)).hexdigest()[:8]
    return Path(place.git_dir, f"nucleic-merge-{key}")


def remove_scratch(place: Place, env: Mapping[str, str], path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):  # Some build tools leave folders that are read-only.
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    with contextlib.suppress(OSError):
                        folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):  # Undeletable files, such as a container's, must not block a merge.
        path.rename(path.with_name(f"undeletable-{os.urandom(4).hex()}"))
    shutil.rmtree(_repository_folder(place, path), ignore_errors=True)
    # In version 0.1 the scratch worktree belonged to the real repository, and a killed merge left
    # it registered there.
    forget(Git.of_repository(place.git_dir, env), place.model_copy(update={"worktree": str(path)}))


def add_parent(git: Git, parent: str) -> None:
    """Makes the next commit a merge."""
    folder = admin_dir(git)
    (folder / "MERGE_HEAD").write_text(f"{parent}\n")
    (folder / "MERGE_MODE").write_text("no-ff")


def replay(git: Git, onto: str, expected_tree: str, *known: str | None) -> str:
    """Rebases the commits of HEAD onto `onto`, except those that the `known` commits contain."""
    upstream = descending_from(git, onto, *known)
    done = git.configured(_PLAIN_SETTINGS).attempt(
        "rebase", *_PLAIN_REBASE, "--onto", onto, upstream, timeout_s=WORK_TIMEOUT_S
    )
    if done.code != 0 and (files := unmerged_files(git)):
        raise Refusal(
            "conflict",
            f"One of its commits conflicts in {named(files)}, though its work as a whole does not.",
            "use --strategy squash, or hand it to the agent with --fix",
            files,
        )
    if done.code != 0:
        how = "failed" if done.code is not None else f"took over {WORK_TIMEOUT_S:.0f} s"
        raise Refusal(
            "commit_failed",
            f"git rebase {how}, with your hooks and signing.",
            "fix the problem in its output",
            output=complaint(done),
        )
    if files := list(changed_files(git, expected_tree, "HEAD")):
        raise Refusal(
            "rebase_loses_work",
            f"A rebase would lose changes to {named(files)}, such as those made in a merge commit.",
            "use --strategy squash or --strategy merge",
            files,
        )
    return git.run("rev-parse", "HEAD")
