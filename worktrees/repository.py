"""What a new session needs to know about the repository that it starts from."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.jsonlines import well_formed
from nucleic.core.names import BRANCH_PREFIX
from nucleic.worktrees.git import Git, complaint


@dataclass(frozen=True)
class Checkout:
    root: str
    git_dir: str
    subfolder: str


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
    if found.code != 0:
        raise _no_repository(f"{folder} is not in a git checkout (git says: {complaint(found)})")
    root = git.run("rev-parse", "--show-toplevel")
    git_dir = git.run("rev-parse", "--path-format=absolute", "--git-common-dir")
    subfolder = git.run("rev-parse", "--show-prefix").removesuffix("/")
    if any(well_formed(path) != path for path in (root, git_dir, subfolder)):
        raise NucleicError(
            "bad_path",
            f"Cannot use {well_formed(str(folder))}, because its path is not valid UTF-8.",
            "rename the folder",
        )
    return Checkout(root, git_dir, subfolder)


def users_checkout(checkout: Checkout, sessions_folder: Path, env: Mapping[str, str]) -> str:
    """From inside a session's worktree, which an agent controls, that is the main checkout."""
    if not Path(checkout.root).is_relative_to(sessions_folder):
        return checkout.root
    first = Git(checkout.root, env).run("worktree", "list", "--porcelain", "-z").split("\0")[0]
    return first.removeprefix("worktree ")


def resolve_base(git: Git, ref: str | None) -> Base:
    wanted = "HEAD" if ref is None else ref
    commit = git.query(
        "rev-parse", "--verify", "--quiet", "--end-of-options", f"{wanted}^{{commit}}"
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
    """Every branch whose name a session's could collide with."""
    names = git.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split("\n")
    return tuple(well_formed(name) for name in names if name.casefold().startswith(BRANCH_PREFIX))


def current_branch(git: Git) -> str | None:
    head = git.query("symbolic-ref", "--quiet", "HEAD")
    return _local_branch(git, head) if head else None


def _local_branch(git: Git, full_name: str) -> str | None:
    """The branch itself, or the local one with a remote branch's name."""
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
