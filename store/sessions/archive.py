"""An index of the sessions whose removal has finished, so that a listing need not read them.

It is only a cache, and errs on one side: a session with no entry is read like any other. An entry
is made once the archiving is durable, which is final. An id can still come back, after a purge or
from a backup, so its entry is struck before a session is stored or given a worker, and each new
supervisor holds the entries against the transcripts.
"""

import contextlib
from dataclasses import dataclass

from nucleic.store.files import replace_file, sync_folder
from nucleic.store.home import SESSION_ID, Home, SessionFolder
from nucleic.store.sessions import listing


@dataclass(frozen=True)
class _Entry:
    stamp: str  # Of the transcript.
    name: str


def enter(home: Home, folder: SessionFolder) -> None:
    """Does nothing for a session that is not archived, or whose removal has more to delete."""
    with contextlib.suppress(OSError):
        stamp, session = _stamp(folder), listing.session(home, folder)
        if not listing.holds_its_place(home, session):
            sync_folder(folder.path)  # Or a power cut could bring `removing` back.
            home.archived.mkdir(0o700, exist_ok=True)
            entry = f"{stamp} {session.name}\n".encode()
            replace_file(home.archived / folder.id, entry, durable=False)


def strike(home: Home, session_id: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        (home.archived / session_id).unlink()
        sync_folder(home.archived)


def names(home: Home) -> dict[str, str]:
    """By id, of the sessions that `Home.current_folders` leaves out."""
    return {
        session_id: entry.name
        if (entry := _read(home, session_id))
        else listing.session(home, home.session(session_id)).name
        for session_id in home.archived_ids() & home.session_ids()
    }


def strike_outdated(home: Home) -> list[SessionFolder]:
    """Returns the sessions that had such an entry."""
    struck = []
    for session_id in filter(SESSION_ID.fullmatch, home.archived_ids()):
        folder, entry = home.session(session_id), _read(home, session_id)
        with contextlib.suppress(OSError):
            if entry is not None and entry.stamp == _stamp(folder):
                continue
        with contextlib.suppress(OSError):
            strike(home, session_id)
            struck += [folder] if folder.path.exists() else []
    return struck


def _stamp(folder: SessionFolder) -> str:
    status = folder.transcript.stat()
    return f"{status.st_size}-{status.st_mtime_ns}"


def _read(home: Home, session_id: str) -> _Entry | None:
    try:
        with open(f"{home.archived}/{session_id}", "rb", buffering=0) as file:
            text = file.read().decode()
    except (OSError, ValueError):
        return None
    stamp, _, name = text.partition(" ")
    return _Entry(stamp, name[:-1]) if name.endswith("\n") else None
