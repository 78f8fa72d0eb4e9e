"""On a device: how it started each session on a host.

A host is not believed about where work lands, or about how it is checked here. So those facts
come from these records.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session
from nucleic.core.text.display import one_line, printable
from nucleic.store.home import SESSION_ID, Home
from nucleic.store.locks import exclusively
from nucleic.sync.pairing import hosts, keystore
from nucleic.sync.travel import origins
from nucleic.sync.travel.origins import Origin
from nucleic.sync.travel.transfers import Peer, bad_answer

_STARTS_MAX = 1_000


class Start(keystore.Stored, frozen=True):
    """What the user asked for when code was sent."""

    host: str
    repo: str
    commit: str
    target: str | None = None
    is_sandboxed: bool = False
    check: str | None = None


class _Starts(keystore.Stored, frozen=True):
    latest: tuple[Start, ...] = ()  # The newest is first.


class _Notes(keystore.Stored, frozen=True):
    host: str
    mirror: str
    start: Start | None = None  # None if the host made the session by itself, as for a fork.
    branch: str | None = None


@dataclass(frozen=True)
class Travelled:
    """A host's session whose code came from here."""

    home: Home
    origin: Origin
    session: Session  # Its id, name, target and sandbox can be believed.
    bases: frozenset[str]  # The commits that it may have started from.
    check: str | None  # The command that was given in place of the repository's.

    @property
    def branch(self) -> str | None:
        """The local branch that its work was last fetched into."""
        notes = _read(self.home, self.session.id)
        return notes.branch if notes else None

    def note_branch(self, branch: str) -> None:
        if notes := _read(self.home, self.session.id):
            origins.save(
                _file(self.home, self.session.id), notes.model_copy(update={"branch": branch})
            )

    def forget(self) -> None:
        _file(self.home, self.session.id).unlink(missing_ok=True)


def announce(home: Home, origin: Origin, start: Start) -> None:
    """Call this before the host is asked, in case the command is killed before it has answered."""
    with keystore.explained(home), exclusively(home.remote / "locks" / origin.mirror.key):
        if start not in (earlier := _starts(home, origin)):
            latest = (start, *earlier)[:_STARTS_MAX]
            origins.save(_starts_file(home, origin), _Starts(latest=latest))


def confirm(peer: Peer, origin: Origin, start: Start, session: Session) -> None:
    """Records that the host has answered `start` with this session."""
    notes = _notes(peer, origin, session)
    if notes.start is None:
        with keystore.explained(peer.caller.home):
            origins.save(
                _file(peer.caller.home, session.id), notes.model_copy(update={"start": start})
            )


def travelled(peer: Peer, asked: str, session: Session) -> Travelled | None:
    """`session` is the host's answer to `asked`. It returns None for one of the host's own."""
    home = peer.caller.home
    if (origin := origins.origin_of(home, session.repo)) is None:
        if session.repo and SESSION_ID.fullmatch(asked) and _read(home, asked):
            raise bad_answer("it denies that the session's code came from here")
        return None
    if asked not in (session.id, session.name):
        raise bad_answer("it is about another session")
    notes = _notes(peer, origin, session)
    made = [each for each in _starts(home, origin) if _is_same_host(peer, each.host)]
    parent = _read(home, session.parent) if SESSION_ID.fullmatch(session.parent or "") else None
    if notes.start is not None:
        starts = [notes.start]
    elif parent is not None and parent.start is not None and parent.start in made:
        starts = [parent.start.model_copy(update={"check": None})]
    else:  # The host can only choose among what the user has asked of it.
        starts = [each for each in made if each.target == session.target]
    if not (made or starts):
        raise bad_answer("that code was never sent to it")
    own = replace(
        session,
        name=_plain_name(session),
        agent=one_line(printable(session.agent or "")),
        target=starts[0].target if starts else None,
        sandbox=session.sandbox or all(each.is_sandboxed for each in starts or made),
    )
    if _read(home, session.id) is None:
        with keystore.explained(home):
            origins.save(_file(home, session.id), notes)
    checks = {each.check for each in starts}
    return Travelled(
        home,
        origin.at_checkout(peer.caller, starts[0].repo if starts else origin.repo),
        own,
        frozenset(each.commit for each in (*starts, *made) if each.target == own.target),
        checks.pop() if len(checks) == 1 else None,
    )


def _notes(peer: Peer, origin: Origin, session: Session) -> _Notes:
    """The id names files and refs here, so it must not be that of any other session."""
    home = peer.caller.home
    if not SESSION_ID.fullmatch(session.id) or home.session(session.id).path.exists():
        raise bad_answer("it gave the session an id that is not its own")
    notes = _read(home, session.id) or _Notes(host=peer.name, mirror=origin.mirror.key)
    if notes.mirror != origin.mirror.key:
        raise bad_answer("that session was started from another repository")
    if not _is_same_host(peer, notes.host):
        message = f"Nothing was done, because that session was started on {notes.host}."
        raise NucleicError("other_host", message, f"give: --host {notes.host}", Exit.REFUSED)
    return notes


def _is_same_host(peer: Peer, name: str) -> bool:
    """A host that was removed may have been added again under another name."""
    return name == peer.name or name not in hosts.names(peer.caller.home)


def _plain_name(session: Session) -> str:
    try:
        names.check_label(session.name, "--name")
    except NucleicError:
        return session.id
    return session.name


def _read(home: Home, session_id: str | None) -> _Notes | None:
    return keystore.read(_file(home, session_id), _Notes)


def _file(home: Home, session_id: str | None) -> Path:
    return home.remote / "travelled" / f"{session_id}.json"


def _starts(home: Home, origin: Origin) -> tuple[Start, ...]:
    return (keystore.read(_starts_file(home, origin), _Starts) or _Starts()).latest


def _starts_file(home: Home, origin: Origin) -> Path:
    return home.remote / "starts" / f"{origin.mirror.key}.json"
