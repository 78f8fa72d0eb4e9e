"""Keeps a marker file for each fully removed session, so that a listing can skip it.

The markers are a cache, and a session without one is read like any other. They are files, which the
index only mirrors, because removing a marker must work even while the database is locked.

A marker is written once the archiving is on disk. The same id can come back, by a restore, after a
purge or from a backup. Its marker is therefore removed before a session is stored or given a
worker, and each new supervisor compares the markers with the transcripts.
"""

import contextlib
from dataclasses import dataclass

from nucleic.store.files import replace_file, sync_folder
from nucleic.store.home import SESSION_ID, Home, SessionFolder
from nucleic.store.sessions import listing


@dataclass(frozen=True)
class _Marker:
    stamp: str  # The transcript's stamp when the marker was written.
    name: str


def mark(home: Home, folder: SessionFolder) -> None:
    """Writes the session's marker, unless it is not archived or `rm` has more to delete."""
    with contextlib.suppress(OSError):
        stamp, session = _stamp(folder), listing.session(home, folder)
        if not listing.has_reservations(home, session):
            sync_folder(folder.path)  # Otherwise a power cut could bring the file `removing` back.
            home.archived.mkdir(0o700, exist_ok=True)
            marker = f"{stamp} {session.name}\n".encode()
            replace_file(home.archived / folder.id, marker, durable=False)
            if _stamp(folder) != stamp:  # It may have been restored meanwhile.
                unmark(home, folder.id)


def unmark(home: Home, session_id: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        (home.archived / session_id).unlink()
        sync_folder(home.archived)


def announce_return(home: Home, session_id: str) -> None:
    """Call this once a session's restoring is on disk.

    The folder is touched even if it had no marker, as that tells the index to read the session's
    name, branch and port again.
    """
    unmark(home, session_id)
    with contextlib.suppress(OSError):
        home.archived.mkdir(0o700, exist_ok=True)
        home.archived.touch()


def names(home: Home) -> dict[str, str]:
    """The name of each marked session, by its id."""
    return {id: name_of(home, id) for id in home.archived_ids() & home.session_ids()}


def name_of(home: Home, session_id: str) -> str:
    marker = _read(home, session_id)
    return marker.name if marker else listing.session(home, home.session(session_id)).name


def unmark_outdated(home: Home) -> list[SessionFolder]:
    """Remove the markers that do not match their transcripts, and return those sessions."""
    unmarked = []
    for session_id in filter(SESSION_ID.fullmatch, home.archived_ids()):
        folder, marker = home.session(session_id), _read(home, session_id)
        with contextlib.suppress(OSError):
            if marker is not None and marker.stamp == _stamp(folder):
                continue
        with contextlib.suppress(OSError):
            unmark(home, session_id)
            unmarked += [folder] if folder.path.exists() else []
    return unmarked


def _stamp(folder: SessionFolder) -> str:
    status = folder.transcript.stat()
    return f"{status.st_size}-{status.st_mtime_ns}"


def _read(home: Home, session_id: str) -> _Marker | None:
    try:
        with open(f"{home.archived}/{session_id}", "rb", buffering=0) as file:
            text = file.read().decode()
    except (OSError, ValueError):
        return None
    stamp, _, name = text.partition(" ")
    return _Marker(stamp, name[:-1]) if name.endswith("\n") else None
