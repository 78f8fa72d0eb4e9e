"""Conflict marks: what the last trial merges found, kept so that `ls` need not run git.

Each session's file lists all of its conflicts at one moment. When the files of two sessions
disagree, the newer one is right. The files are a cache, and a missing or broken one marks nothing.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

from nucleic.store.files import read_file, replace_file
from nucleic.store.home import MARKS, SessionFolder


@dataclass(frozen=True)
class Marks:
    time_ns: int  # The time just before the other sessions' files were read.
    with_target: bool
    with_sessions: list[str]  # The ids of the sessions that this one conflicts with.
    basis: str | None = None  # Identifies the work and the target commit that were compared.
    with_target_since_ns: int | None = None  # When it was first found to conflict with its target.


def write(folder: SessionFolder, marks: Marks) -> None:
    if marks.with_target:
        earlier = read(folder)
        since_ns = earlier.with_target_since_ns if earlier else None
        marks = replace(marks, with_target_since_ns=since_ns or marks.time_ns)
    replace_file(folder.marks, json.dumps(vars(marks)).encode(), durable=False)


def read(folder: SessionFolder) -> Marks | None:
    try:
        fields = json.loads(read_file(folder.file(MARKS)).decode())
        others = [str(other) for other in fields["with_sessions"]]
        time_ns, with_target = int(fields["time_ns"]), bool(fields["with_target"])
        since_ns = int(fields.get("with_target_since_ns") or time_ns) if with_target else None
        return Marks(time_ns, with_target, others, fields.get("basis"), since_ns)
    except (OSError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        return None


def conflicting_ids(known: Mapping[str, Marks]) -> dict[str, set[str]]:
    """Maps each session's id to the ids of the sessions that it conflicts with."""
    found: dict[str, set[str]] = {session: set() for session in known}
    for session, marks in known.items():
        for other in marks.with_sessions:
            if other in known and known[other].time_ns <= marks.time_ns:
                found[session].add(other)
                found[other].add(session)
    return found
