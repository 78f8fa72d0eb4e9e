"""JSON-RPC 2.0 messages, and the matching of responses to calls. Callers do the I/O.

Codex speaks JSON-RPC without the `jsonrpc` member, so messages are built without it and
`with_version` adds it.
"""

from collections.abc import Callable
from typing import TypeGuard

from nucleic.core.model import Json

RequestId = int | str

PARSE_ERROR = -32700
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602


def request(request_id: RequestId, method: str, params: Json) -> Json:
    return {"id": request_id, "method": method, "params": params}


def notification(method: str, params: Json | None = None) -> Json:
    return {"method": method} if params is None else {"method": method, "params": params}


def response(request_id: RequestId, result: Json) -> Json:
    return {"id": request_id, "result": result}


def error_response(request_id: RequestId | None, code: int, message: str) -> Json:
    """`request_id` is None if the request could not be read."""
    return {"id": request_id, "error": {"code": code, "message": message}}


def with_version(message: Json) -> Json:
    return {"jsonrpc": "2.0"} | message


def is_request_id(value: object) -> TypeGuard[RequestId]:
    return type(value) in (int, str)  # `isinstance` would accept `true` as an integer.


def is_response(message: Json) -> bool:
    """Both sides number their own requests, so an id does not tell a request from a response."""
    return "method" not in message


class Peer:
    """One end of a connection on which either side may make calls.

    With `pending_max`, a call is forgotten once that many later calls have been made.
    """

    def __init__(
        self,
        write: Callable[[Json], None],
        *,
        sends_version: bool = True,
        pending_max: int | None = None,
    ) -> None:
        self._write = write
        self._sends_version = sends_version
        self._pending_max = pending_max
        self._last_id = 0
        self._pending: dict[int, Callable[[Json], None]] = {}

    def call(self, method: str, params: Json, on_response: Callable[[Json], None]) -> None:
        """Send a request. `on_response` gets the whole response, with its result or its error."""
        self._last_id += 1
        self._pending[self._last_id] = on_response
        if self._pending_max is not None:
            self._pending.pop(self._last_id - self._pending_max, None)
        self._send(request(self._last_id, method, params))

    def notify(self, method: str, params: Json | None = None) -> None:
        self._send(notification(method, params))

    def reply(self, request_id: RequestId, result: Json) -> None:
        self._send(response(request_id, result))

    def reply_error(self, request_id: RequestId, code: int, message: str) -> None:
        self._send(error_response(request_id, code, message))

    def take_response(self, message: Json) -> bool:
        """Pass a response to the call that is waiting for it. Return False if none is."""
        call_id = message.get("id")
        if type(call_id) is not int or call_id not in self._pending:
            return False
        self._pending.pop(call_id)(message)
        return True

    def has_sent(self, call_id: object) -> bool:
        """Whether a call had this id, even if it has since been answered or forgotten."""
        return type(call_id) is int and 0 < call_id <= self._last_id

    def _send(self, message: Json) -> None:
        self._write(with_version(message) if self._sends_version else message)
