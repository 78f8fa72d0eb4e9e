"""Decides whether what a command deletes could be brought back.

The walk only notes which paths each part deletes. They are checked together afterwards, so that a
loop over many files costs one git query.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nucleic.approvals.assessment import Backups, Part
from nucleic.approvals.path_folding import folded
from nucleic.approvals.shell.bounds import Unreadable
from nucleic.approvals.shell.paths import CONTROLS, CREDENTIALS, Places
from nucleic.approvals.shell.temporary import holds
from nucleic.core.risk import is_within


class _Loss(Exception):
    """A deletion could not be undone. The message says what would be lost."""


def classify_deletions(parts: Sequence[Part], places: Places) -> tuple[Part, ...]:
    """Raises to `destructive` each part that may delete something for good."""
    deleting = [part for part in parts if part.deletes and is_within(part.risk, "network")]
    # What one command moves or links, another can delete under its new name.
    moved = [path for part in parts for path in part.moves]
    losses: dict[Part, str] = {}
    files: dict[Part, list[str]] = {}
    for part in deleting:
        try:
            files[part] = list(_contents([*part.deletes, *moved], places))
        except _Loss as loss:
            losses[part] = str(loss)
        except Unreadable:
            losses[part] = "deletes too many files to check"
    asked = list(dict.fromkeys(path for paths in files.values() for path in paths))
    backups = places.path_context.backups
    unsaved = set(backups.unsaved(asked)) if backups and asked else set()
    for part, paths in files.items():
        if lost := next((path for path in paths if path in unsaved), None):
            assert backups is not None
            losses[part] = f"{backups.source} does not hold {_shown(lost, places)} as it is now"
    return tuple(
        replace(part, risk="destructive", why=losses[part]) if part in losses else part
        for part in parts
    )


def _contents(paths: Sequence[str], places: Places) -> Iterator[str]:
    """Yields the files and caches at or under the paths, but not scratch files."""
    backups = places.path_context.backups
    if backups is None:
        raise _Loss("can destroy work")
    for path in dict.fromkeys(paths):
        if holds(places.worktree, path):
            yield from _in_worktree(path, places, backups)
        elif (verdict := places.judge(path, "/", "write")).risk != "execute":
            raise _Loss(f"{path[:60]}: {verdict.why}")


def _in_worktree(top: str, places: Places, backups: Backups) -> Iterator[str]:
    pending = [top] if os.path.lexists(top) else []
    while pending:
        path = pending.pop()
        places.budget.spend()
        name = folded(os.path.basename(path))
        if CONTROLS.fullmatch(name) or places.is_guarded(path):
            raise _Loss(f"{_shown(path, places)} controls Nucleic, git or an agent")
        if backups.is_cache(path):
            yield path
        elif os.path.isdir(path) and not os.path.islink(path):
            pending += (entry.path for entry in places.entries(path))
        elif CREDENTIALS.fullmatch(name):
            raise _Loss(f"{_shown(path, places)} may hold credentials")
        else:
            yield path


def _shown(path: str, places: Places) -> str:
    return os.path.relpath(path, places.worktree)[:80]
