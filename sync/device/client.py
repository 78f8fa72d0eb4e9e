"""A `Client` whose work is done by another machine."""

import contextlib
import dataclasses
import functools
import itertools
import queue
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, Self

from pydantic import ValidationError

from nucleic.api import Client, MergeResult, NotificationSettings, NucleicError
from nucleic.core.errors import Exit
from nucleic.core.model import Json
from nucleic.core.transcript.records import Record
from nucleic.operations.agent_guard import refuse_inside_agent
from nucleic.operations.caller import Caller
from nucleic.operations.review.diffs import pager_at
from nucleic.operations.sessions.following import Follower
from nucleic.operations.sessions.watching import Watcher
from nucleic.sync import operations
from nucleic.sync.device import events as device_events
from nucleic.sync.device.connection import Connection, closed_error
from nucleic.sync.device.next_steps import aimed
from nucleic.sync.device.watching import RemoteWatcher
from nucleic.sync.transport.link import error_in

# Nucleic chooses these itself, so views print them as they are. A host could send anything.
_WORDS = frozenset(("id", "session", "status", "check", "level", "kind", "role", "effect", "risk"))


class RemoteClient(Client):
    """Get one from `Remotes.connect`, and close it. Every path that it is given is the host's."""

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
        return super().notification_settings()

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self, session: str, since: int, last: int | None) -> tuple[str, int]:
        id, after = self._ask("start", {"session": session, "after": max(since, 0), "last": last})
        return id, after

    def _forward(self, name: str, args: tuple[Any, ...], keywords: Json) -> Any:
        if operations.OPERATIONS[name].retry != "reads":
            refuse_inside_agent(self._caller, "control another machine")
        arguments = operations.named_arguments(name, args, keywords)
        on_result = arguments.pop("on_result", None)
        return self._typed(name, self._ask(name, arguments, on_result))

    def _ask(
        self, op: str, args: Json, on_result: Callable[[MergeResult], None] | None = None
    ) -> Any:
        """Notes are heard on the caller's thread, each once and in order."""
        notes: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        asked, heard = self._connection.start(op, args, notes.put), 0
        asked.add_done_callback(lambda _: notes.put(None))
        try:
            while (message := notes.get()) is not None:
                if message.get("number") == heard:
                    heard += 1
                    self._hear(message["note"], on_result)
            if asked.cancelled():
                raise closed_error(self.host)
            answer = asked.result()
            for note in answer.get("notes", [])[heard:]:
                self._hear(note, on_result)
            if refusal := error_in(answer):
                raise refusal
        except NucleicError as error:
            fix = error.fix if error.code.startswith("host_") else aimed(error.fix, self.host)
            raise NucleicError(error.code, error.message, fix, error.exit_code) from None
        finally:
            asked.cancel()
        return answer.get("result")

    def _hear(self, note: Json, on_result: Callable[[MergeResult], None] | None) -> None:
        if "notice" in note:
            self._caller.notify(aimed(str(note["notice"]), self.host))
        elif "merged" in note and on_result is not None:
            on_result(*self._typed("merge", [note["merged"]]))

    def _typed(self, name: str, result: object) -> Any:
        with contextlib.suppress(ValidationError):
            typed = operations.result_type(name).validate_python(result)
            if _has_plain_words(typed):
                return self._aimed(typed)
        raise operations.unsupported()

    def _aimed(self, result: Any) -> Any:
        if isinstance(result, list):
            return list(map(self._aimed, result))
        if fix := getattr(result, "fix", None):
            return dataclasses.replace(result, fix=aimed(fix, self.host))
        return result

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


def _standing_in_for(name: str) -> Callable[..., Any]:
    @functools.wraps(getattr(Client, name))
    def method(self: RemoteClient, /, *args: Any, **keywords: Any) -> Any:
        if name not in operations.OPERATIONS:
            self._refuse(name.replace("_", " "))
        return self._forward(name, args, keywords)

    return method


# So no method of `Client`, now or later, can act on the device's own sessions by mistake.
for _name in dir(Client):
    if not _name.startswith("_") and _name not in vars(RemoteClient):
        setattr(RemoteClient, _name, _standing_in_for(_name))
