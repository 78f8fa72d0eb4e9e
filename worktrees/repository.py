"""Finds out what a new session needs to know about the repository that it starts from."""

import os
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.names import BRANCH_PREFIX
from nucleic.core.text.jsonlines import well_formed
from nucleic.worktrees.git import Git, complaint

_NEWEST_BRANCH = (
    *("for-each-ref", "--count=1", "--sort=-committerdate"),
    *("--format=%(refname:lstrip=2)", "refs/heads"),
)


@dataclass(frozen=True)
class Checkout:
    root: str
    git_dir: str
    subfolder: str
    is_bare: bool = False  # If true, `root` is the repository's top folder, not a checkout.


@dataclass(frozen=True)
class Base:
    label: str
    commit: str
    target: str | None


def find_checkout(folder: Path, env: Mapping[str, str]) -> Checkout:
    if not folder.is_dir():
        raise _no_repository(f"{folder} is not a folder")
    git = Git(str(folder), env)
    found = git.attempt("rev-parse", "--show-toplevel")
    is_bare = found.code != 0 and git.query("rev-parse", "--is-bare-repository") == "true"
    if found.code != 0 and not is_bare:
        raise _no_repository(f"{folder} is not in a git checkout (git says: {complaint(found)})")
    git_dir = git.run("rev-parse", "--path-format=absolute", "--git-common-dir")
    root = _top_folder(git_dir) if is_bare else os.fsdecode(found.stdout).removesuffix("\n")
    subfolder = git.run("rev-parse", "--show-prefix").removesuffix("/")
    if any(well_formed(path) != path for path in (root, git_dir, subfolder)):
        raise NucleicError(
            "bad_path",
            f"Cannot use {well_formed(str(folder))}, because its path is not valid UTF-8.",
            "rename the folder",
        )
    return Checkout(root, git_dir, subfolder, is_bare)


def users_checkout(
    checkout: Checkout,
    sessions_folder: Path,
    env: Mapping[str, str],
    has_settings: Callable[[str], bool],
) -> str:
    """The checkout whose settings, hooks and ignored files a session gets.

    An agent controls its own worktree, so from inside one this is the main checkout. In a bare
    layout it is the worktree of the default branch, unless the top folder has settings itself.
    """
    if not (checkout.is_bare or Path(checkout.root).is_relative_to(sessions_folder)):
        return checkout.root
    git = Git.of_repository(checkout.git_dir, env)
    listed = git.run("worktree", "list", "--porcelain", "-z").split("\0\0")
    main, *linked = (entry.removeprefix("worktree ").split("\0") for entry in listed)
    if "bare" not in main:
        return main[0]
    top, default = _top_folder(checkout.git_dir), f"branch {git.query('symbolic-ref', 'HEAD')}"
    own = (e[0] for e in linked if default in e and not Path(e[0]).is_relative_to(sessions_folder))
    return top if has_settings(top) else next(filter(os.path.isdir, own), top)


def _top_folder(git_dir: str) -> str:
    """Returns the parent of a bare repository if its `.git` leads there, or else `git_dir`."""
    parent = os.path.dirname(git_dir)
    link = Path(parent, ".git")
    if link.is_file():
        link = Path(parent, os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip())
    return parent if link.exists() and link.samefile(git_dir) else git_dir


def resolve_base(git: Git, ref: str | None) -> Base:
    wanted = "HEAD" if ref is None else ref
    commit = git.query(
        "rev-parse", "--verify", "--quiet", "--end-of-options", f"{wanted}^{{commit}}"
    )
    if commit is None and ref is None and (branch := git.query(*_NEWEST_BRANCH)):
        raise NucleicError(
            "no_commits",
            f"HEAD in {git.cwd} names a branch that has no commits, so a base has to be chosen.",
            f"add: --base {shlex.quote(branch)}",
        )
    if commit is None and ref is None:
        raise NucleicError(
            "no_commits",
            f"{git.cwd} has no commits yet, and a worktree has to start from one.",
            'git add -A && git commit --allow-empty -m "Start"',
        )
    if commit is None:
        raise NucleicError(
            "unknown_base",
            f"{wanted!r} names no commit in {git.cwd}.",
            f"see the branches with: git -C {shlex.quote(git.cwd)} branch --all",
        )
    full_name = git.query(
        "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", wanted
    )
    branch = _local_branch(git, full_name) if full_name and full_name.startswith("refs/") else None
    label = (branch or commit[:10]) if wanted == "HEAD" else wanted
    return Base(well_formed(label), commit, branch or current_branch(git))


def has_uncommitted_changes(git: Git) -> bool:
    return bool(git.query("status", "--porcelain", "-z"))


def session_branches(git: Git) -> tuple[str, ...]:
    """Lists the branches whose names could collide with a new session's branch."""
    names = git.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split("\n")
    return tuple(well_formed(name) for name in names if name.casefold().startswith(BRANCH_PREFIX))


def current_branch(git: Git) -> str | None:
    head = git.query("symbolic-ref", "--quiet", "HEAD")
    return _local_branch(git, head) if head else None


def _local_branch(git: Git, full_name: str) -> str | None:
    """Returns the local branch for a ref. A remote branch maps to the one of the same name."""
    if full_name.startswith("refs/remotes/"):
        full_name = "refs/heads/" + full_name.split("/", 3)[-1]
    if full_name.startswith("refs/heads/") and git.query("show-ref", "--verify", full_name):
        return well_formed(full_name.removeprefix("refs/heads/"))
    return None


def _no_repository(cause: str) -> NucleicError:
    return NucleicError(
        "no_repository",
        f"Nucleic works in a git repository, and {cause}.",
        "cd to a repository or pass --repo PATH; or make one with: git init",
    )
