"""The doctor's checks of git, the config, the service, the home, the disk and the sessions."""

import os
import shlex
import shutil
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from nucleic.approvals.rules.rules_file import read_rules
from nucleic.core.errors import NucleicError
from nucleic.core.limits import MIB
from nucleic.core.text.display import counted
from nucleic.core.transcript.events import SessionArchived, SessionRestored, SessionStarted
from nucleic.core.version import VERSION
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.doctor.findings import Verdict, ok, problem, warning
from nucleic.operations.service.probes import is_suspended
from nucleic.store.home import LOCK, Home, SessionFolder
from nucleic.store.locks import holder_of
from nucleic.store.runtime import Runtime
from nucleic.store.sessions import listing
from nucleic.store.transcript.loading import replay
from nucleic.store.transcript.reader import Reader
from nucleic.store.work_root import has_space
from nucleic.supervisor import control
from nucleic.supervisor.login.installation import Installation
from nucleic.worktrees.git import Git

DISK_LOW_BYTES = 1024 * MIB
DISK_FULL_BYTES = 64 * MIB


def git(caller: Caller) -> Iterator[Verdict]:
    yield ok(f"git {Git('/', caller.env).check_version()} is installed.")


def config(caller: Caller) -> Iterator[Verdict]:
    checked_config(caller.home)
    file = caller.home.config_file
    yield ok(f"{file} is valid." if file.exists() else f"There is no {file}, so defaults apply.")
    if rules := read_rules(caller.home):
        yield ok(f"{caller.home.rules_file} is valid, with {counted(len(rules), 'rule')}.")


def service(caller: Caller) -> Iterator[Verdict]:
    state, restart = control.status(caller.home), "nucleic service restart"
    if not state.running:
        yield ok("The service is not running. A command that needs it starts it.")
    elif state.version != VERSION:
        yield problem(f"The service is version {state.version}, and this is {VERSION}.", restart)
    elif state.broker_pid is None:
        yield problem("The service has no broker, so it takes no commands.", restart)
    elif is_suspended(state.supervisor_pid) or is_suspended(state.broker_pid):
        yield problem("A signal has suspended the service's supervisor or broker.", restart)
    else:
        yield ok(f"The service is running, as version {VERSION}.")


def login_service(caller: Caller) -> Iterator[Verdict]:
    found, install = Installation.of(caller.home, caller.env), "nucleic service install"
    if found is None:
        yield ok("The service does not start at login.", install)
    elif found.fault is not None:
        yield problem(f"The login service cannot start: {found.fault}.", install)
    elif Path(found.python).parent.resolve() != Path(sys.executable).parent.resolve():
        yield warning(f"The login service runs {found.python}, not {sys.executable}.", install)
    else:
        try:
            found.manager.check_reachable()
        except NucleicError as error:
            message = f"Commands from here start the service directly: {error.message}"
            yield warning(message, "from a login session: nucleic service restart")
            return
        yield ok(f"{found.manager.name} starts the service at login, from {found.manager.file}.")
        yield from (warning(caveat.message, caveat.fix) for caveat in found.manager.caveats())


def home(caller: Caller) -> Iterator[Verdict]:
    root = caller.home.root
    if not os.path.lexists(root):
        parent = _nearest_existing(root)
        if parent.is_dir() and os.access(parent, os.W_OK | os.X_OK):
            yield ok(f"{root} will be made at first use.")
        else:
            message = f"{root} cannot be made, because {parent} is not a folder you can write to."
            yield problem(message, "set NUCLEIC_HOME to a folder that you can write to")
        return
    private = (caller.home.sessions, caller.home.worktrees, caller.home.logs)
    faults = list(_folder_faults(root, forbidden=0o022))
    if root.is_dir():
        # If others cannot enter the home, its folders are private whatever their own modes.
        forbidden = 0o077 if root.stat().st_mode & 0o011 else 0
        faults += [f for p in private if p.exists() for f in _folder_faults(p, forbidden)]
    for outside in filter(Path.exists, caller.home.roots[1:]):
        faults += _folder_faults(outside, forbidden=0o077)
    yield from faults or [ok(f"Only you have access to what is in {root}.")]
    if len(caller.home.roots) == 1 and has_space(caller.home.worktrees.resolve()):
        yield from _spaced_worktrees(caller.home)


def runtime(caller: Caller) -> Iterator[Verdict]:
    if os.path.isdir(caller.home.sessions):  # Otherwise the home has never been used.
        yield ok(f"Only you have access to {Runtime.of(caller.home, caller.env).path}.")


def disk(caller: Caller) -> Iterator[Verdict]:
    places = (caller.home.root, *caller.home.worktree_folders, caller.home.root / "runtime")
    disks: dict[int, Path] = {}
    for place in map(_nearest_existing, places):
        disks.setdefault(place.stat().st_dev, place.resolve())
    for place in disks.values():
        free = shutil.disk_usage(place).free
        message = f"{free // MIB:,} MiB are free for {place}."
        if free >= DISK_LOW_BYTES:
            yield ok(message)
        else:
            verdict = problem if free < DISK_FULL_BYTES else warning
            yield verdict(message, "free some space there; sessions pause when it runs out")


def sessions(caller: Caller) -> Iterator[Verdict]:
    folders, archived = caller.home.session_folders(), caller.home.archived_ids()
    doubtful = (each for each in folders if each.id not in archived or not _is_sound_archive(each))
    faults = [fault for folder in doubtful for fault in _session_faults(caller.home, folder)]
    everyone = counted(len(folders), "session")
    yield from faults or [ok(f"{everyone}, and none is damaged, hung or paused.")]


def _is_sound_archive(folder: SessionFolder) -> bool:
    """Reads every row as `replay` does, but saves the time that computing the state takes."""
    try:
        rows, is_archived = Reader(folder, 0, 0).read(), False
        first = next(rows, None)
        if first is None or first.session != folder.id or type(first.event) is not SessionStarted:
            return False
        for record in rows:
            if (kind := type(record.event)) in (SessionArchived, SessionRestored):
                is_archived = kind is SessionArchived
        return is_archived and holder_of(folder.file(LOCK)) is None
    except (NucleicError, OSError):
        return False


def _session_faults(home: Home, folder: SessionFolder) -> Iterator[Verdict]:
    session = listing.session(home, folder)
    try:
        if session.health != "damaged":
            replay(folder)  # A listing trusts the snapshot, which hides damage before it.
    except NucleicError as error:
        yield problem(f"{session.name}: {error.message}", error.fix)
        return
    if session.health != "ok":
        reason = (session.reason or session.health).rstrip(".")
        yield problem(f"{session.name}: {reason}.", session.fix or f"nucleic show {session.id}")


def _spaced_worktrees(home: Home) -> Iterator[Verdict]:
    """Warns about worktrees with a space in their path.

    This applies only to a home that had nowhere else to put them, or that has made no worktree
    since an upgrade.
    """
    if any(home.worktrees.glob("*/*")):
        yield warning(
            f"The worktrees in {home.worktrees} have a space in their path, which breaks node-gyp "
            "and many Makefiles.",
            "start a new session; if its path has a space too, set NUCLEIC_HOME to one without",
        )


def _folder_faults(path: Path, forbidden: int) -> Iterator[Verdict]:
    status, quoted = path.stat(), shlex.quote(str(path))
    if not stat.S_ISDIR(status.st_mode):
        yield problem(f"{path} is not a folder.", "move it away, or set NUCLEIC_HOME to a folder")
    elif status.st_uid != os.getuid():
        yield problem(f"{path} belongs to another user.", f"sudo chown -R {os.getuid()} {quoted}")
    elif status.st_mode & forbidden:
        yield problem(f"Other users have access to {path}.", f"chmod 700 {quoted}")
    elif status.st_mode & 0o700 != 0o700:
        yield problem(f"You lack full access to {path}.", f"chmod 700 {quoted}")
    elif not os.access(path, os.W_OK):
        yield problem(f"{path} cannot be written.", "mount its disk for writing")


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.exists(place))
