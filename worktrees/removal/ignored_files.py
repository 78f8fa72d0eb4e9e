"""Tracks a worktree's ignored files. Git has no copy, so they are lost with the worktree."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from nucleic.store.files import replace_file
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git

CACHE_NAMES = frozenset(
    {
        *("__pycache__", ".hypothesis", ".mypy_cache", ".nox", ".pytest_cache", ".ruff_cache"),
        *(".tox", ".coverage", "node_modules", ".eslintcache", ".next", ".nuxt", ".parcel-cache"),
        *(".svelte-kit", ".turbo", ".gradle", ".zig-cache", ".DS_Store"),
    }
)
CACHE_SUFFIXES = (".pyc", ".egg-info", ".tsbuildinfo")
# These mark Cargo's target folder and a virtual environment.
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")
_WORK = [-1, -1]  # No file has this size and time, so a file with this stamp counts as changed.


def remember(git: Git, manifest: Path) -> None:
    """Records the ignored files that set-up left. They need no rescue: set-up can remake them."""
    work = {path: stamp for path, stamp in remembered(manifest).items() if stamp == _WORK}
    replace_file(manifest, json.dumps(dict(_stamps(git)) | work).encode(), durable=False)


def mark_as_work(manifest: Path, paths: Iterable[str]) -> None:
    """Records files that set-up did not make, and that a later set-up must not be credited with."""
    marked = remembered(manifest) | dict.fromkeys(paths, _WORK)
    replace_file(manifest, json.dumps(marked).encode(), durable=True)


def remembered(manifest: Path) -> dict[str, list[int]]:
    try:
        return dict(json.loads(manifest.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def changed_since_set_up(git: Git, manifest: Path) -> list[str]:
    """Lists the ignored files that are new or changed.

    Without a manifest, it lists all ignored files except caches.
    """
    known = remembered(manifest)
    return sorted(path for path, stamp in _stamps(git) if known.get(path) != stamp)


def looks_like_a_cache(path: str) -> bool:
    name = os.path.basename(path)
    if name in CACHE_NAMES or name.endswith(CACHE_SUFFIXES):
        return True
    return any(os.path.isfile(os.path.join(path, mark)) for mark in _CACHE_MARKS)


def _stamps(git: Git) -> Iterator[tuple[str, list[int]]]:
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listed = git.run(*listing, timeout_s=WORK_TIMEOUT_S).split("\0")[:-1]
    unvisited = [path.rstrip("/") for path in listed]
    while unvisited:
        path = unvisited.pop()
        full = Path(git.cwd, path)
        is_folder = full.is_dir() and not full.is_symlink()
        if looks_like_a_cache(str(full)):
            continue
        if not is_folder:
            status = full.lstat()
            yield path, [status.st_size, status.st_mtime_ns]
        else:
            unvisited += (f"{path}/{name}" for name in os.listdir(full))
