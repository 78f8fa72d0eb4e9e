"""A `Client` whose work is done by another machine."""

import contextlib
import dataclasses
import functools
import itertools
import queue
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, Self

from pydantic import ValidationError

from nucleic.api import Client, NotificationSettings, NucleicError
from nucleic.api.client import acting_as
from nucleic.core.errors import Exit
from nucleic.core.model import Json
from nucleic.core.transcript.records import Record
from nucleic.operations.authorisation import refuse_inside_agent
from nucleic.operations.caller import Caller
from nucleic.operations.declarations import Operation
from nucleic.operations.review.diffs import pager_at
from nucleic.operations.sessions.following import Follower
from nucleic.operations.sessions.watching import Watcher
from nucleic.sync import calls
from nucleic.sync.device import events as device_events
from nucleic.sync.device.connection import Connection, closed_error
from nucleic.sync.device.next_steps import for_host
from nucleic.sync.device.watching import RemoteWatcher
from nucleic.sync.transport.link import error_in

if TYPE_CHECKING:
    from nucleic.sync.travel.operations import TravelOperations

# Nucleic chooses these itself, so views print them as they are. A host could send anything.
_WORDS = frozenset(("id", "session", "status", "check", "level", "kind", "role", "effect", "risk"))
# For code that was sent from this machine, part of these is done here: see `sync/travel/`.
_WITH_LOCAL_CODE = ("run", "best_of", "fetch", "merge", "update", "check", "pull_request", "remove")


class RemoteClient(Client):
    """Get one from `Remotes.connect`, and close it. Every path that it is given is the host's.

    The exception is `run` without `repo`, which sends the code of a repository on this machine.
    """

    def __init__(self, host: str, caller: Caller, connection: Connection) -> None:
        self.host = host
        self._caller = caller
        self._connection = connection

    def events(self, session: str, *, since: int = 0, last: int | None = None) -> Iterator[Record]:
        return device_events.stored(self._ask, *self._start(session, since, last))

    def follow(
        self, session: str, *, since: int = 0, last: int | None = None, coalesced: bool = False
    ) -> Follower:
        session, after = self._start(session, since, last)
        place = {"session": session, "after": after, "coalesced": coalesced}
        return device_events.RemoteFollower(self._connection, place, self._caller.notify)

    def watch(self) -> Watcher:
        parse_sessions = functools.partial(self._typed, "sessions")
        return RemoteWatcher(self._connection, parse_sessions, self._caller.notify)

    def replay(
        self, session: str, *, until: int | None = None, raw: bool = False
    ) -> Iterator[Record]:
        if raw:
            self._refuse("replay --raw")
        return itertools.takewhile(lambda r: until is None or r.seq <= until, self.events(session))

    def pager(self, session: str) -> str | None:
        """The device's own, since a host must never choose what the device runs."""
        return pager_at("/", self._caller.env)

    def notification_settings(self) -> NotificationSettings:
        """The device's own, since its terminal is the one that would ring."""
        return acting_as(self._caller).notification_settings()

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self, session: str, since: int, last: int | None) -> tuple[str, int]:
        id, after = self._ask("start", {"session": session, "after": max(since, 0), "last": last})
        return id, after

    def _perform(self, operation: Operation, args: tuple[Any, ...], keywords: Json) -> Any:
        """No operation, now or later, can reach the device's own sessions by mistake."""
        if operation.remote != "forwarded" and operation.name not in _WITH_LOCAL_CODE:
            self._refuse(operation.name.replace("_", " "))
        if operation.retry != "reads":
            refuse_inside_agent(self._caller, "control another machine")
        return self._perform_named(operation.name, operation.named_arguments(args, keywords))

    def _perform_named(self, name: str, arguments: Json) -> Any:
        if name in _WITH_LOCAL_CODE:
            return getattr(self._travel(), name)(arguments)
        return self._forward(name, arguments)

    def _travel(self) -> "TravelOperations":
        from nucleic.sync.travel.operations import TravelOperations
        from nucleic.sync.travel.transfers import Peer

        peer = Peer(self.host, self._caller, self._ask, self._for_host)
        return TravelOperations(self, peer, self._forward)

    def _forward(self, name: str, arguments: Json) -> Any:
        progress, arguments = calls.FORWARDED[name].progress, dict(arguments)
        report = arguments.pop(progress.argument, None) if progress else None

        def on_note(note: Json) -> None:
            if progress and report and progress.note in note:
                report(*self._typed(name, [note[progress.note]]))

        return self._typed(name, self._ask(name, arguments, on_note))

    def _ask(self, op: str, args: Json, on_note: Callable[[Json], None] = lambda _: None) -> Any:
        """Notes are heard on the caller's thread, each once and in order."""
        notes: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        asked, heard = self._connection.start(op, args, notes.put), 0
        asked.add_done_callback(lambda _: notes.put(None))
        try:
            while (message := notes.get()) is not None:
                if message.get("number") == heard:
                    heard += 1
                    self._hear(message["note"], on_note)
            if asked.cancelled():
                raise closed_error(self.host)
            answer = asked.result()
            for note in answer.get("notes", [])[heard:]:
                self._hear(note, on_note)
            if refusal := error_in(answer):
                raise refusal
        except NucleicError as error:
            fix = error.fix if error.code.startswith("host_") else self._advice(error.fix)
            raise NucleicError(error.code, error.message, fix, error.exit_code) from None
        finally:
            asked.cancel()
        return answer.get("result")

    def _hear(self, note: Json, on_note: Callable[[Json], None]) -> None:
        if "notice" in note:
            self._caller.notify(self._advice(str(note["notice"])))
        else:
            on_note(note)

    def _typed(self, name: str, result: object) -> Any:
        with contextlib.suppress(ValidationError):
            typed = calls.result_type(name).validate_python(result)
            if _has_plain_words(typed):
                return self._for_host(typed)
        raise calls.unsupported()

    def _for_host(self, result: Any) -> Any:
        if isinstance(result, list):
            return list(map(self._for_host, result))
        if fix := getattr(result, "fix", None):
            return dataclasses.replace(result, fix=self._advice(fix))
        return result

    def _advice(self, text: str) -> str:
        return for_host(text, self.host)

    def _refuse(self, what: str) -> NoReturn:
        message = f"Nothing was done, because {what} works only on the machine itself."
        raise NucleicError("local_only", message, f"run it on {self.host}", Exit.REFUSED)


def _has_plain_words(result: object) -> bool:
    if isinstance(result, list):
        return all(map(_has_plain_words, result))
    fields = vars(result) if dataclasses.is_dataclass(result) else {}
    return all(
        value.isprintable() if key in _WORDS and isinstance(value, str) else _has_plain_words(value)
        for key, value in fields.items()
    )
