"""Builds the commit that is to land, in a scratch worktree that nobody else works in."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from nucleic.core.transcript.events import Place
from nucleic.store.files import replace_file
from nucleic.worktrees import objects
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, complaint
from nucleic.worktrees.history import descending_from
from nucleic.worktrees.merge import private_repository
from nucleic.worktrees.merge.worktree_checks import changed_files
from nucleic.worktrees.refusals import Refusal, named
from nucleic.worktrees.review.unresolved import unmerged_files
from nucleic.worktrees.sandboxed import built_commits, inner_repository
from nucleic.worktrees.sandboxed.built_commits import Expected
from nucleic.worktrees.setup import filters, hooks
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
        if git.sandbox is None:
            copy = private_repository.create(git, place, _repository_folder(place, path))
            copy.run("update-ref", f"refs/heads/{branch}", head)
            copy.run("worktree", "add", "--quiet", "--force", "--no-checkout", str(path), branch)
        else:
            inner_repository.attach_scratch(git.sandbox, git, path, branch, head)
        # The worktree would inherit the user's sparse checkout, but a check needs every file.
        scratch = Git.at_root(str(path), git.env).configured({"core.sparseCheckout": "false"})
        filters.share_keys([git.own_folder(), Path(place.git_dir)], scratch.state_folder())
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
    inner_repository.discard(str(path))
    # In version 0.1 the scratch worktree belonged to the real repository, and a killed merge left
    # it registered there.
    forget(Git.of_repository(place.git_dir, env), place.model_copy(update={"worktree": str(path)}))


def add_parent(git: Git, parent: str) -> None:
    """Makes the next commit a merge."""
    folder = git.state_folder()
    for name, text in (("MERGE_HEAD", f"{parent}\n"), ("MERGE_MODE", "no-ff")):
        replace_file(folder / name, text.encode(), durable=False)


def with_hooks(scratch: Git, place: Place) -> Git:
    """Returns a Git that runs the user's hooks, except `post-commit`."""
    hooked = hooks.with_users_hooks(scratch, place.repo)
    return hooks.without_post_commit(hooked, scratch.own_folder() / "hooks")


def take_commit(scratch: Git, git: Git, commit: str, expected: Expected) -> str:
    """Brings a commit that was built in the scratch worktree to the session's repository."""
    objects.copy_commit(scratch, git, commit, expected.onto)
    if scratch.sandbox is None:
        return commit
    return built_commits.accepted(git, scratch.sandbox, commit, expected)


def replay(git: Git, onto: str, expected_tree: str, *known: str | None) -> str:
    """Rebases the commits of HEAD onto `onto`, except those that the `known` commits contain."""
    upstream = descending_from(git, onto, *known)
    # Git keeps a commit that need not move, and one from another machine has no signature yet.
    signs = git.query("config", "--type=bool", "commit.gpgSign") == "true"
    is_unsigned = signs and "\ngpgsig" not in git.run("cat-file", "commit", "HEAD")
    done = git.configured(_PLAIN_SETTINGS).attempt(
        "rebase",
        *_PLAIN_REBASE,
        *["--force-rebase"] * is_unsigned,
        "--onto",
        onto,
        upstream,
        timeout_s=WORK_TIMEOUT_S,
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
