"""Remembers the repositories that no current session may name, and when each was last used."""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.transcript.records import timestamp
from nucleic.store.files import replace_file
from nucleic.store.home import SESSION_ID, Home
from nucleic.store.sessions import listing
from nucleic.store.transcript import snapshot

Use = tuple[str, str]  # A repository's path and a time, which is empty if it is unknown.

_CLOCK_SLACK_S = 2.0  # Some file systems date files this coarsely.


def note_visit(home: Home, repo: str) -> None:
    name = f"visit-{hashlib.sha256(os.fsencode(repo)).hexdigest()[:16]}"
    _save(home, name, os.fsencode(repo))


def visits(home: Home) -> Iterator[Use]:
    for path in home.repositories.glob("visit-*"):
        with contextlib.suppress(OSError):
            yield os.fsdecode(path.read_bytes()), timestamp(path.stat().st_mtime)


def of_archived_sessions(home: Home) -> list[Use]:
    """Reads only the sessions that were archived since the last call, and caches the result."""
    began, (read_until, latest) = time.time(), _cached(home)
    if _changed_at(home.archived) < read_until:
        return list(latest.items())
    for session_id in filter(SESSION_ID.fullmatch, home.archived_ids()):
        if _changed_at(f"{home.archived}/{session_id}") >= read_until:
            repo, used_at = _use_by(home, session_id)
            latest[repo] = max(used_at, latest.get(repo, ""))
    cache = {"read_until": began - _CLOCK_SLACK_S, "latest": latest}
    _save(home, "archived.json", json.dumps(cache).encode())
    return list(latest.items())


def _use_by(home: Home, session_id: str) -> Use:
    folder = home.session(session_id)
    fields = snapshot.remembered(folder, ("repo", "updated_at"))
    fields = fields or listing.session(home, folder).to_dict()
    return fields["repo"] or "", fields["updated_at"] or ""


def _cached(home: Home) -> tuple[float, dict[str, str]]:
    with contextlib.suppress(AttributeError, KeyError, OSError, TypeError, ValueError):
        cache = json.loads((home.repositories / "archived.json").read_bytes())
        if cache["read_until"] < time.time():  # Otherwise the clock was set back.
            return cache["read_until"], {repo: str(at) for repo, at in cache["latest"].items()}
    return 0.0, {}


def _changed_at(path: str | Path) -> float:
    try:
        return os.stat(path).st_ctime
    except OSError:
        return -1.0


def _save(home: Home, name: str, content: bytes) -> None:
    with contextlib.suppress(NucleicError, OSError):  # The list is only a convenience.
        home.create()
        home.repositories.mkdir(0o700, exist_ok=True)
        replace_file(home.repositories / name, content, durable=False)
