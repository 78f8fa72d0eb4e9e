"""Reads the present state of sessions from their files and locks. No service is needed."""

import contextlib
import os
import time
from typing import cast

from nucleic.core.errors import NucleicError
from nucleic.core.limits import KIB
from nucleic.core.session import needs
from nucleic.core.session.info import Health, Session, changed
from nucleic.core.version import VERSION
from nucleic.processes.system import boot_id
from nucleic.store.home import COMMENTS, KILL_INTENT, LOCK, Home, SessionFolder
from nucleic.store.locks import Holder, holder_of
from nucleic.store.sessions import seen
from nucleic.store.sessions.missing_folders import missing_files
from nucleic.store.transcript import snapshot

# The size of the `archived` folder at roughly 1,000 markers. Below that, listing the folders is
# quicker than loading SQLite.
_LARGE_ARCHIVE_BYTES = 32 * KIB


def sessions(home: Home) -> list[Session]:
    return [session(home, folder) for folder in home.session_folders()]


def current_sessions(home: Home) -> list[Session]:
    """Lists the sessions whose removal has not finished, without reading the archived ones."""
    found = (session(home, folder) for folder in current_folders(home))
    return [each for each in found if has_reservations(home, each)]


def current_folders(home: Home) -> list[SessionFolder]:
    """Lists the folders of all unarchived sessions. The list may include some archived ones."""
    if _has_large_archive(home):
        from nucleic.store.index.database import Unavailable
        from nucleic.store.index.sessions import current_ids

        with contextlib.suppress(Unavailable):
            return [home.session(session_id) for session_id in current_ids(home)]
    return home.current_folders()


def _has_large_archive(home: Home) -> bool:
    try:
        return home.archived.stat().st_size > _LARGE_ARCHIVE_BYTES
    except OSError:
        return False


def has_reservations(home: Home, session: Session) -> bool:
    """Whether the session still reserves its name, worktree and branch. It does until `rm` ends."""
    return session.status != "archived" or home.session(session.id).removing.exists()


def session(home: Home, folder: SessionFolder) -> Session:
    try:
        found = _with_watch(home, _with_review(folder, _session(home, folder)))
    except NucleicError as error:
        found = _damaged(folder, error.message, error.fix)
    except OSError as error:
        reason = f"Session {folder.id} cannot be read: {error.strerror}."
        found = _damaged(folder, reason, f"check the permissions of {folder.path}")
    return found if found.health == "ok" else needs.with_fault(found)


def _has(folder: SessionFolder, name: str) -> bool:
    return os.access(folder.file(name), os.F_OK)


def _with_watch(home: Home, found: Session) -> Session:
    is_cut_off = found.watch in ("watching", "fixing") and not holder_of(home.supervisor_lock)
    return needs.with_unserved_watch(found) if is_cut_off else found


def _with_review(folder: SessionFolder, found: Session) -> Session:
    if found.unseen:
        found = needs.after_looking(found, seen.read(folder).seq)
    if found.status == "archived" or not _has(folder, COMMENTS):
        return found
    from nucleic.store.sessions import comments

    return changed(found, unsent_comments=comments.count(folder))


def _session(home: Home, folder: SessionFolder) -> Session:
    found = snapshot.read(folder)
    is_outdated = found is not None and found[0].version != VERSION  # It may lack newer fields.
    current = snapshot.current_session(folder, found[0]) if found and not is_outdated else None
    holder = holder_of(folder.file(LOCK))
    if found is not None and current is not None:
        is_parked = (
            current.status == "queued"
            and current.worker_pid is None
            and found[0].state.get("boot_id") == boot_id()
        )
        is_at_rest = (is_parked or not found[0].needs_worker) and not _has(folder, KILL_INTENT)
        if is_at_rest or (holder is not None and holder.pid == current.worker_pid):
            return _with_health(current, holder, found[0].state.get("admin_dir"))
    # Imported late: the fold needs pydantic, which takes longer to load than all of `ls`.
    from nucleic.store.sessions.without_worker import fold_session
    from nucleic.store.transcript.loading import load, save_snapshot

    loaded = load(folder)
    # Update the snapshot here, as the session may never have a worker again.
    if is_outdated and holder is None:
        save_snapshot(folder, loaded)
    return _with_health(*fold_session(home, folder, loaded.state), loaded.state.admin_dir)


def _with_health(current: Session, holder: Holder | None, admin_dir: str | None) -> Session:
    if holder is not None and holder.due is not None and time.monotonic() > holder.due:
        reason, fix = "its worker does not answer", f"nucleic kill {current.name}"
        return changed(current, health="unresponsive", reason=reason, fix=fix)
    if holder is not None and holder.disk_full:
        reason, fix = (
            "it is paused, because the disk is full",
            "free some space; it then continues by itself",
        )
        return changed(current, health="disk_full", reason=reason, fix=fix)
    if (missing := missing_files(current, admin_dir)) is not None:
        health = cast("Health", missing.code)
        return changed(current, health=health, reason=missing.message, fix=missing.fix)
    return current


def _damaged(folder: SessionFolder, reason: str, fix: str) -> Session:
    """Describes a damaged session, with its name and worktree if a snapshot still has them."""
    known = snapshot.remembered(folder, ("name", "agent", "repo", "worktree", "branch"))
    fields = {"name": folder.id} | known | {"id": folder.id, "reason": reason, "fix": fix}
    return Session.from_dict(fields | {"status": "failed", "health": "damaged"})
