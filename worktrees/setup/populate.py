"""Adds what a fresh worktree lacks: submodules, and some ignored files."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.processes.sandbox.variables import without_login
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git
from nucleic.worktrees.sandboxed import inner_repository
from nucleic.worktrees.setup import hooks

INCLUDE_FILE = ".worktreeinclude"


def populate_worktree(repo: str, worktree: str, env: Mapping[str, str]) -> list[str]:
    """Checks out submodules, copies the wanted ignored files, and returns warnings.

    A submodule that cannot be fetched is only a warning, since much work needs none.
    """
    warnings = []
    if os.path.exists(os.path.join(worktree, ".gitmodules")):
        try:
            _check_out_submodules(repo, Git.at_root(worktree, env))
        except NucleicError as error:
            warnings.append(f"Submodules are missing. {error.message}")
    has_checkout = os.path.isdir(repo)
    for path in _included(Git(repo, env), Git.at_root(worktree, env)) if has_checkout else ():
        try:
            _copy(Path(repo, path), Path(worktree), path)
        except OSError as error:
            warnings.append(f"{path} was not copied: {error.strerror}.")
    return warnings


def submodules_of(worktree: Git) -> dict[str, str]:
    """Maps each submodule's name to its path."""
    listed = worktree.query(
        "config", "-z", "-f", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"
    )
    entries = (entry.partition("\n") for entry in (listed or "").split("\0")[:-1])
    return {
        key.removeprefix("submodule.").removesuffix(".path"): path
        for key, _, path in entries
        if not os.path.isabs(path) and ".." not in path.split("/")  # An agent may have written it.
    }


def _check_out_submodules(repo: str, worktree: Git) -> None:
    """Checks out the submodules, recursively.

    Each is cloned from the user's copy if there is one, which needs no network and has their
    commits.
    """
    for name, path in submodules_of(worktree).items():
        local = Path(repo, path)
        update = ("submodule", "update", "--init", "--checkout", "--quiet", "--", path)
        _register_in_sandbox(worktree, name)
        if not _clone_locally(worktree, name, repo, path, update):
            worktree.run(*update, timeout_s=WORK_TIMEOUT_S)
        inner = Git.at_root(os.path.join(worktree.cwd, path), worktree.env)
        if os.path.exists(os.path.join(inner.cwd, ".gitmodules")):
            _check_out_submodules(str(local), inner)


def _register_in_sandbox(worktree: Git, name: str) -> None:
    """Git cannot add the submodule to a sandbox's config, so this adds what it would."""
    sandbox, key = worktree.sandbox, f"submodule.{name}.url"
    if sandbox is None or sandbox.worktree != worktree.cwd or "\n" in name:
        return
    url = worktree.query("config", key) or worktree.query("config", "-f", ".gitmodules", key)
    settings = {f"submodule.{name}.active": "true", key: without_login(url or "")}
    inner_repository.add_settings(sandbox, settings)


def users_submodule(worktree: Git, repo: str, path: str) -> str | None:
    """Returns the git folder of the user's own copy of one of the worktree's submodules."""
    folder, env = os.path.join(repo, path), worktree.env
    if not os.path.exists(os.path.join(folder, ".git")):
        return None
    # Otherwise a sandbox could read any repository in the checkout, by calling it a submodule.
    if worktree.sandbox and path not in submodules_of(Git.at_root(repo, env)).values():
        return None
    return Git.at_root(folder, env).query("rev-parse", "--absolute-git-dir")


def _clone_locally(worktree: Git, name: str, repo: str, path: str, update: tuple[str, ...]) -> bool:
    if (source := users_submodule(worktree, repo, path)) is None:
        return False
    local = Path(repo, path)
    origin = Git(str(local), worktree.env).query("remote", "get-url", "origin")
    # Git forbids local URLs here because a repository could choose one. Nucleic chose this one.
    settings = {"protocol.file.allow": "always", f"submodule.{name}.url": source}
    finished = (
        worktree.reading(source).configured(settings).attempt(*update, timeout_s=WORK_TIMEOUT_S)
    )
    inner = Git.at_root(os.path.join(worktree.cwd, update[-1]), worktree.env)
    if origin is not None and os.path.exists(os.path.join(inner.cwd, ".git")):
        inner.run("remote", "set-url", "origin", without_login(origin) if inner.sandbox else origin)
    return finished.code == 0


def _included(repo: Git, worktree: Git) -> list[str]:
    """Lists the files to copy. All are ignored by git, so none can be committed by accident."""
    listing = ("ls-files", "-z", "--others", "--ignored")
    patterns = hooks.ignored_files_needed(repo)
    # Naming the paths keeps git from walking the whole checkout to find a few files.
    paths = [f":(glob){p[1:]}{inside}" for p in patterns for inside in ("", "/**")]
    matching = repo.attempt(*listing, "--exclude=*", "--", *paths).stdout
    if os.path.isfile(os.path.join(repo.cwd, INCLUDE_FILE)):
        listed = repo.attempt(*listing, f"--exclude-from={INCLUDE_FILE}", timeout_s=WORK_TIMEOUT_S)
        matching += listed.stdout
    return _ignored_by_both(repo, worktree, matching) if matching else []


def named_for_inclusion(repo: Git) -> list[str]:
    """Lists the ignored files of a checkout that its `.worktreeinclude` names."""
    if not os.path.isfile(os.path.join(repo.cwd, INCLUDE_FILE)):
        return []
    listing = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    matching = repo.output(*listing, timeout_s=WORK_TIMEOUT_S)
    ignored = repo.attempt("check-ignore", "-z", "--stdin", stdin=matching).stdout
    paths = map(os.fsdecode, ignored.split(b"\0"))
    return [path for path in paths if path and os.path.isfile(os.path.join(repo.cwd, path))]


def _ignored_by_both(repo: Git, worktree: Git, matching: bytes) -> list[str]:
    # Husky's folder is ignored by a file inside it, which has to be there first.
    for path in map(os.fsdecode, matching.split(b"\0")):
        if os.path.basename(path) == ".gitignore" and _ignores_everything(Path(repo.cwd, path)):
            _copy(Path(repo.cwd, path), Path(worktree.cwd), path)
    for git in (repo, worktree):
        matching = git.attempt("check-ignore", "-z", "--stdin", stdin=matching).stdout
    return [os.fsdecode(path) for path in matching.split(b"\0") if path and not path.endswith(b"/")]


def _ignores_everything(file: Path) -> bool:
    return file.is_file() and file.read_bytes().split() == [b"*"]


def _copy(source: Path, worktree: Path, path: str) -> None:
    target = worktree / path
    if not os.path.lexists(target) and target.parent.resolve().is_relative_to(worktree.resolve()):
        target.parent.mkdir(parents=True, exist_ok=True)
        # Copy the file that a link points to, because a relative link would dangle here.
        shutil.copy2(source, target, follow_symlinks=source.is_file())
