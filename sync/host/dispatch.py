"""Carries out one request of a device, on a thread of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pydantic import BaseModel, Field, ValidationError

from nucleic.api.client import acting_as
from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.operations.authorisation import authorise
from nucleic.operations.caller import Caller, Principal
from nucleic.operations.declarations import Retry
from nucleic.store.home import Home
from nucleic.sync import calls
from nucleic.sync.host import code_requests, device_requests, event_pages, receipts, session_feeds
from nucleic.sync.pairing.devices import SSH
from nucleic.sync.results import Scope
from nucleic.sync.transport.limits import REPLY_BYTES_MAX
from nucleic.sync.transport.link import encode, failure
from nucleic.telemetry.log import log_failure


class Request(BaseModel, frozen=True):
    id: str = Field(pattern=r"^[0-9a-f]{16,32}$")
    op: str
    args: Json


@dataclass(frozen=True)
class AuthenticatedDevice:
    id: str
    name: str
    scope: Scope


class Dispatcher:
    def __init__(
        self, home: Home, environment: Callable[[], Mapping[str, str]], is_gone: Callable[[], bool]
    ) -> None:
        self._home, self._environment, self._is_gone = home, environment, is_gone
        self._reader = acting_as(Caller(home, {}, lambda _: None))
        self.feeds = event_pages.Feeds(self._reader)
        self._session_feeds = session_feeds.SessionFeeds(self._reader)

    def close(self) -> None:
        self.feeds.close_all()
        self._session_feeds.close_all()

    def answer(
        self, device: AuthenticatedDevice, request: Request, on_note: Callable[[bytes], None]
    ) -> bytes:
        """Notes go out as they come, and again with the answer, for a device that missed some."""
        notes: list[Json] = []

        def note(said: Json) -> None:
            on_note(encode({"id": request.id, "number": len(notes), "note": said}, calls.plain))
            notes.append(said)

        def wrapped(work: Callable[[], object]) -> bytes:
            outcome = _outcome(work)
            data = encode({"id": request.id, "notes": notes} | outcome, calls.plain)
            return data if len(data) <= REPLY_BYTES_MAX else refusal(request, _too_large())

        if request.op in ("start", "stored", "poll", "unfollow"):
            return wrapped(lambda: self._feed(request))
        if request.op == "watch":
            return wrapped(lambda: self._session_feeds.watch(request.args, self._is_gone))
        if request.op == "unwatch":
            return wrapped(lambda: self._session_feeds.unwatch(request.args))
        if request.op in device_requests.NAMES:
            own = device_requests.DeviceRequests(self._home, device.id, self._environment)
            return wrapped(lambda: own.answer(request.op, request.args))
        if request.op in code_requests.NAMES:
            sender = self._caller(device, request, "by_receipt", note)
            return wrapped(lambda: code_requests.answer(sender, request.op, request.args))
        try:
            arguments = calls.checked_arguments(request.op, request.args)
            operation = calls.FORWARDED[request.op]
            caller = self._caller(device, request, operation.retry, note)
            authorise(caller, operation, arguments)
            if (progress := operation.progress) is not None:
                arguments[progress.argument] = lambda value: note({progress.note: value})

            def work() -> bytes:
                return wrapped(lambda: calls.invoke(acting_as(caller), operation, arguments))

            name = f"{device.id}-{request.id}"
            if operation.retry == "by_receipt":
                return receipts.once(self._home, name, work)
            if operation.retry == "by_id":
                with receipts.one_at_a_time(self._home, name):
                    return work()
            return work()
        except NucleicError as error:
            return refusal(request, error)

    def _caller(
        self,
        device: AuthenticatedDevice,
        request: Request,
        retry: Retry,
        note: Callable[[Json], None],
    ) -> Caller:
        return Caller(
            self._home,
            self._environment(),
            lambda text: note({"notice": text}),
            principal=Principal(device.name, device.scope, is_over_ssh=device.id == SSH),
            command_id=request.id if retry == "by_id" else None,
            has_left=self._is_gone if retry == "reads" else lambda: False,
        )

    def _feed(self, request: Request) -> object:
        try:
            place = event_pages.Place.model_validate(request.args)
        except ValidationError:
            raise calls.unsupported() from None
        match request.op:
            case "start":
                return event_pages.start(self._reader, place)
            case "stored":
                return event_pages.stored(self._reader, place)
            case "poll":
                return self.feeds.poll(place, self._is_gone)
        self.feeds.close(place.feed)
        return None


def refusal(request: Request, error: NucleicError) -> bytes:
    return encode({"id": request.id} | failure(error))


def _outcome(work: Callable[[], object]) -> Json:
    try:
        return {"result": work()}
    except NucleicError as error:
        return failure(error)
    except Exception as error:  # One call's fault must not end the other devices' links.
        log_failure(error)
        message = f"The host met an internal error: {type(error).__name__}."
        return failure(NucleicError("internal", message, "report it, with the host's gateway log"))


def _too_large() -> NucleicError:
    message = f"The answer was not sent, because it is over {REPLY_BYTES_MAX:,} bytes."
    return NucleicError("too_large", message, "ask for less, as with --stat, or run it on the host")
