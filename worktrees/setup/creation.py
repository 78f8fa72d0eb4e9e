"""Creates a session's worktree and branch, and leaves nothing behind if that fails."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.transcript.events import HistoryInherited, Place
from nucleic.store.files import delete_tree
from nucleic.store.locks import try_flock
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git
from nucleic.worktrees.sandboxed import inner_repository
from nucleic.worktrees.sandboxed.inner_repository import Owner
from nucleic.worktrees.setup.filters import share_keys
from nucleic.worktrees.setup.hooks import with_users_hooks

_TURN_WAIT_S = 10.0


def create(
    place: Place,
    env: Mapping[str, str],
    inherited: HistoryInherited | None = None,
    sandbox: Owner | None = None,
) -> str:
    """Creates the worktree and returns git's own folder for it.

    Anything already there is deleted, so call this only before an agent has worked in it.
    """
    repo = Git(place.repo, env)
    head = inherited.head if inherited else place.base_commit
    undo(repo, place, head)  # An earlier worker may have died half-way.
    try:
        # Without --force, git reads every other worktree once more, to see whether the new branch
        # is checked out there. It still refuses a branch or a folder that exists.
        new_branch = ("--force", "--no-track", "-b", place.branch, head)
        admin_dir = add_worktree(repo, place, *new_branch, sandbox=sandbox)
        worktree = Git(place.worktree, env)
        # This is the slow half of `worktree add`. It runs outside the lock, so it delays no other
        # session.
        worktree.run(
            "reset", "--hard", "--quiet", "--no-recurse-submodules", timeout_s=WORK_TIMEOUT_S
        )
        if inherited is not None and inherited.files != head:
            # The index goes back to HEAD, so that uncommitted work stays uncommitted.
            options = ("-m", "-u", "--no-recurse-submodules", head, inherited.files)
            worktree.run("read-tree", *options, timeout_s=WORK_TIMEOUT_S)
            worktree.run("reset", "--quiet", timeout_s=WORK_TIMEOUT_S)
        hook = ("post-checkout", "--", "0" * len(head), head, "1")
        if worktree.sandbox is None or may_run_hook(worktree, place.repo):
            with_users_hooks(worktree, place.repo).run(
                "hook", "run", "--ignore-missing", *hook, timeout_s=WORK_TIMEOUT_S
            )
        return admin_dir
    except NucleicError:
        undo(repo, place, head)
        raise


def may_run_hook(worktree: Git, repo: str) -> bool:
    """If this is false, a new worktree holds exactly the files of its commit."""
    if (sandbox := worktree.sandbox) is not None:
        return inner_repository.may_have_hook(sandbox, "post-checkout")
    # These settings name another folder of hooks or, in a newer git, the hooks themselves.
    settings = ("config", "--get-regexp", r"^(core\.hookspath$|hook\.)")
    if any(git.query(*settings) for git in (worktree, Git(repo, worktree.env))):
        return True
    return (worktree.path_of("hooks") / "post-checkout").exists()


def add_worktree(repo: Git, place: Place, *arguments: str, sandbox: Owner | None) -> str:
    """Registers the worktree, with no files in it yet, and returns git's own folder for it."""
    with one_at_a_time(place):
        # Lock the worktree, so that `git worktree prune` spares it while its disk is unmounted.
        options = ("--no-checkout", "--lock", "--reason", "a Nucleic session")
        repo.run("worktree", "add", *options, place.worktree, *arguments)
    # Git is not asked, because a sandbox's record from before would lead it to the old folder.
    link = os.fsdecode(Path(place.worktree, ".git").read_bytes()).removeprefix("gitdir: ")
    admin_dir = os.path.realpath(os.path.join(place.worktree, link.removesuffix("\n")))
    own = repo.run("rev-parse", "--absolute-git-dir")
    share_keys([Path(own), Path(place.git_dir)], Path(admin_dir))
    if sandbox is None:
        inner_repository.discard(place.worktree)
    else:
        inner_repository.attach(place, sandbox, admin_dir, repo.env)
    return admin_dir


def commit_folders(place: Place, admin_dir: str) -> tuple[str, ...]:
    """Lists the folders that a sandbox must leave writable for commits on the session's branch."""
    if place.in_place:
        return ()  # The branch is the user's, so a commit has to leave the sandbox.
    git_dir, refs = Path(place.git_dir), Path("refs/heads", place.branch).parent
    if (git_dir / "reftable").is_dir():
        return (admin_dir, str(git_dir / "objects"), str(git_dir / "reftable"))
    folders = (git_dir / refs, git_dir / "logs" / refs)
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            # `git gc` removes an empty folder, and git ignores this file name.
            (folder / ".keep").touch()
    return (admin_dir, str(git_dir / "objects"), *map(str, folders))


def undo(repo: Git, place: Place, head: str | None = None) -> None:
    """Removes whatever exists of a worktree that was never finished. Its branch began at `head`."""
    with one_at_a_time(place):
        if os.path.lexists(place.worktree):
            delete_tree(Path(place.worktree))
        inner_repository.discard(place.worktree)
        if not os.path.isdir(place.git_dir):
            return
        forget(repo, place)
        tip = repo.query("rev-parse", "--verify", "--quiet", f"refs/heads/{place.branch}")
        if tip == (head or place.base_commit):  # The branch holds no work.
            repo.attempt("branch", "--delete", "--force", place.branch)


def forget(repo: Git, place: Place) -> None:
    """Makes git forget this one worktree, whose folder is gone. A prune would take others too."""
    if not admin_folders(place):
        return
    repo.attempt("worktree", "remove", "--force", "--force", place.worktree)
    # Git cannot remove a worktree that is half-made or read-only.
    for folder in admin_folders(place):
        with contextlib.suppress(FileNotFoundError):
            delete_tree(folder)


def admin_folders(place: Place) -> list[Path]:
    """Lists git's own folders for this worktree: one, unless it is half-made or was moved."""
    link, found = os.path.realpath(os.path.join(place.worktree, ".git")), []
    # Resolving a path is slow, so it is done only for those that end in the worktree's name.
    endings = tuple(f"{os.path.basename(p)}/.git" for p in (place.worktree, os.path.dirname(link)))
    parent = os.path.join(place.git_dir, "worktrees")
    for name in os.listdir(parent) if os.path.isdir(parent) else ():
        gone = contextlib.suppress(FileNotFoundError, NotADirectoryError)
        with gone, open(f"{parent}/{name}/gitdir", "rb", buffering=0) as file:
            named = os.fsdecode(file.read()).removesuffix("\n")
            if named.endswith(endings) and os.path.realpath(Path(parent, name, named)) == link:
                found.append(Path(parent, name))
    return found


@contextlib.contextmanager
def one_at_a_time(place: Place) -> Iterator[None]:
    """Lets one process at a time add or remove worktrees, as git fails on a half-made one.

    The wait is limited, in case the lock's holder hangs.
    """
    parent = Path(place.worktree).parent
    parent.mkdir(0o700, parents=True, exist_ok=True)
    descriptor = os.open(parent, os.O_RDONLY)
    try:
        deadline = time.monotonic() + _TURN_WAIT_S
        while not try_flock(descriptor, fcntl.LOCK_EX) and time.monotonic() < deadline:
            time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)
