"""Finds unsaved work in submodules and nested repositories, which no outer ref can keep."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.transcript.events import Place
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git
from nucleic.worktrees.removal import ignored_files


@dataclass(frozen=True)
class Nested:
    path: str | None  # Relative to the worktree. None if the submodule is not checked out.
    git_dir: Path

    @property
    def label(self) -> str:
        return self.path or f"{self.git_dir.name} (not checked out)"


def at_risk(
    git: Git, place: Place, admin: Path | None, tree: str | None, manifest: Path
) -> Iterator[Nested]:
    """Yields the nested repositories with commits or files that exist nowhere else.

    `tree` is the worktree's snapshot.
    """
    seen = set()
    pinned = _links(git, place.base_commit)
    for path in _checked_out(place.worktree, "", _links(git, tree) if tree else {}, git.env):
        inner = Git.at_root(os.path.join(place.worktree, path), git.env)
        if not os.path.lexists(os.path.join(inner.cwd, ".git")):
            # The folder has no `.git`, so neither repository tracks its files.
            yield Nested(path, Path(inner.cwd, ".git"))
            continue
        git_dir = Path(inner.run("rev-parse", "--absolute-git-dir")).resolve()
        seen.add(git_dir)
        users = Path(place.repo, path)
        if _has_own_files(inner, manifest) or _has_own_commits(inner, users, pinned.get(path)):
            yield Nested(path, git_dir)
    for git_dir in _modules(admin.resolve() / "modules") if admin else ():
        if admin and git_dir not in seen:
            name = str(git_dir.relative_to(admin.resolve() / "modules"))
            # The submodule's config names a working folder that is gone.
            bare = Git(str(git_dir), git.env).having(GIT_DIR=".", GIT_WORK_TREE=".")
            if _has_own_commits(bare, Path(place.repo, name), pinned.get(name)):
                yield Nested(None, git_dir)


def _links(git: Git, tree: str) -> dict[str, str]:
    entries = git.run("ls-tree", "-r", "-z", "--full-tree", tree).split("\0")
    links = (entry.partition("\t") for entry in entries if entry.startswith("160000 "))
    return {path: fields.split()[2] for fields, _, path in links}


def _checked_out(
    root: str, prefix: str, links: Mapping[str, str], env: Mapping[str, str]
) -> Iterator[str]:
    for path in (prefix + link for link in links):
        folder = Path(root, path)
        is_inside = folder.resolve() == Path(root).resolve() / path
        if is_inside and folder.is_dir() and any(folder.iterdir()):
            yield path
            if os.path.lexists(folder / ".git"):
                inner = Git.at_root(str(folder), env)
                yield from _checked_out(root, f"{path}/", _links(inner, "HEAD"), env)


def _modules(folder: Path) -> Iterator[Path]:
    """Yields the submodules' git folders under `folder`.

    It recurses, because a submodule's name may hold slashes and it may have submodules of its own.
    """
    if folder.is_symlink():
        return
    if (folder / "HEAD").is_file():
        yield folder
        yield from _modules(folder / "modules")
    elif folder.is_dir():
        for child in sorted(folder.iterdir()):
            yield from _modules(child)


def _has_own_files(inner: Git, manifest: Path) -> bool:
    options = ("--porcelain", "-z", "--untracked-files=normal", "--ignore-submodules=none")
    if inner.run("status", *options, timeout_s=WORK_TIMEOUT_S):
        return True
    # The manifest lists no files of nested repositories, but its time says when set-up ended.
    set_up_ns = manifest.stat().st_mtime_ns if manifest.exists() else 0
    paths = ignored_files.changed_since_set_up(inner, Path(os.devnull))
    return any(Path(inner.cwd, path).lstat().st_ctime_ns > set_up_ns for path in paths)


def _has_own_commits(inner: Git, users_copy: Path, pinned: str | None) -> bool:
    tips = ("--ignore-missing", "HEAD", "--branches", "refs/stash")
    unpushed = inner.run("rev-list", *tips, "--not", "--remotes", *filter(None, [pinned]), "--")
    if not unpushed or not (users_copy / ".git").exists():
        return bool(unpushed)
    theirs = Git.at_root(str(users_copy), inner.env)
    lacking = theirs.attempt("rev-list", "--stdin", "--not", "--all", stdin=unpushed.encode())
    return lacking.code != 0 or bool(lacking.stdout)
