"""One file that adds up the archived sessions, so that their pages need not be read one by one.

It is a cache. If any transcript in it has changed or gone, it is made again from the pages.
"""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from pydantic import TypeAdapter

from nucleic.core.session.info import Session
from nucleic.core.version import VERSION
from nucleic.diagnostics.metrics.series import Counts
from nucleic.store.files import replace_file
from nucleic.store.home import TRANSCRIPT, Home

Stamp = tuple[int, int]  # A transcript's size, and the time of its last change.


@dataclass(frozen=True)
class Summary:
    """What the metrics say of one session, besides its counts."""

    created_at: str
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None
    turns: int | None
    version: str  # Another release may work these out differently.

    @classmethod
    def of(cls, s: Session) -> "Summary":
        return cls(s.created_at or "", s.tokens_in, s.tokens_out, s.cost_usd, s.turns, VERSION)


@dataclass
class ArchiveTotal:
    counts: Counts = field(default_factory=Counter)
    # By id: the stamp that the transcript had before it was counted, the backend, and the summary.
    sessions: dict[str, tuple[Stamp, str, Summary]] = field(default_factory=dict)


_TOTAL = TypeAdapter(ArchiveTotal)


def stamps(home: Home, session_ids: Iterable[str]) -> dict[str, Stamp]:
    found, root = {}, str(home.sessions)
    for id in session_ids:
        with contextlib.suppress(OSError):
            status = os.stat(f"{root}/{id}/{TRANSCRIPT}")
            found[id] = (status.st_size, status.st_ctime_ns)
    return found


def read(home: Home, current: dict[str, Stamp]) -> ArchiveTotal:
    """Returns the stored total if all of it still holds, and an empty one otherwise."""
    with contextlib.suppress(OSError, ValueError):
        total = _TOTAL.validate_json(_file(home).read_bytes())
        if all(
            current.get(id) == stamp and summary.version == VERSION
            for id, (stamp, _, summary) in total.sessions.items()
        ):
            return total
    return ArchiveTotal()


def save(home: Home, total: ArchiveTotal) -> None:
    with contextlib.suppress(OSError):  # The next call reads the pages again.
        replace_file(_file(home), _TOTAL.dump_json(total), durable=False)


def discard(home: Home) -> None:
    _file(home).unlink(missing_ok=True)


def add_up(total: Counts, each: Iterable[Counts]) -> None:
    # Most sessions have the same counts under most keys, so equal ones are added up together.
    alike = Counter(chain.from_iterable(counts.items() for counts in each))
    for (key, count), sessions in alike.items():
        total[key] += count * sessions


def _file(home: Home) -> Path:
    return home.metrics / "archived.json"
