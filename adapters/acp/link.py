"""The two ways out of the adapter: JSON-RPC to the agent, and reports to the worker."""

from collections.abc import Callable
from dataclasses import dataclass

from nucleic.adapters import fields
from nucleic.adapters.base import Report
from nucleic.core.limits import PREVIEW_CHARS_MAX
from nucleic.core.model import Json
from nucleic.core.text.display import cut
from nucleic.core.transcript.events import Notice

RequestId = int | str


@dataclass(frozen=True)
class Failure:
    text: str
    code: int | None = None


# Gets the result, or an empty one and the failure.
Answered = Callable[[Json, Failure | None], None]


class Link:
    def __init__(self, write: Callable[[Json], None], report: Callable[[Report], None]) -> None:
        self.report = report
        self.session_id = ""
        self._write = write
        self._last_id = 0
        self._awaited: dict[int, Answered] = {}

    def call(self, method: str, params: Json, answered: Answered) -> None:
        self._last_id += 1
        self._awaited[self._last_id] = answered
        self._send({"id": self._last_id, "method": method, "params": params})

    def call_session(self, method: str, params: Json, answered: Answered) -> None:
        self.call(method, {"sessionId": self.session_id} | params, answered)

    def cancel(self) -> None:
        self._send({"method": "session/cancel", "params": {"sessionId": self.session_id}})

    def reply(self, request_id: RequestId, result: Json) -> None:
        self._send({"id": request_id, "result": result})

    def refuse(self, request_id: RequestId, code: int, why: str) -> None:
        self._send({"id": request_id, "error": {"code": code, "message": why}})

    def take_response(self, message: Json) -> bool:
        """False if the message answers no call of ours."""
        call_id = message.get("id")
        if type(call_id) is not int or call_id not in self._awaited:
            return False
        answered = self._awaited.pop(call_id)
        if message.get("error") is None and "result" in message:
            answered(fields.mapping(message["result"]), None)
        else:
            answered({}, _failure(fields.mapping(message.get("error"))))
        return True

    def warn(self, code: str, text: str) -> None:
        self.report(Notice(code=code, text=cut(text, PREVIEW_CHARS_MAX), level="warning"))

    def _send(self, message: Json) -> None:
        self._write({"jsonrpc": "2.0"} | message)


def _failure(error: Json) -> Failure:
    data, code = error.get("data"), error.get("code")
    parts = [error.get("message"), data, fields.mapping(data).get("details")]
    text = ": ".join(filter(None, map(fields.text, parts))) or "it gave no reason"
    return Failure(cut(text, PREVIEW_CHARS_MAX), code if type(code) is int else None)
