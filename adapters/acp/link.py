"""Sends the adapter's output: JSON-RPC to the agent, and reports to the worker."""

from collections.abc import Callable
from dataclasses import dataclass

from nucleic.adapters import fields, jsonrpc
from nucleic.adapters.base import Report
from nucleic.core.limits import PREVIEW_CHARS_MAX
from nucleic.core.model import Json
from nucleic.core.text.display import cut
from nucleic.core.transcript.events import Notice


@dataclass(frozen=True)
class Failure:
    text: str
    code: int | None = None


# It is called with the result, or with an empty result and the failure.
Answered = Callable[[Json, Failure | None], None]


class Link:
    def __init__(self, write: Callable[[Json], None], report: Callable[[Report], None]) -> None:
        self.report = report
        self.session_id = ""
        self.rpc = jsonrpc.Peer(write)

    def call(self, method: str, params: Json, answered: Answered) -> None:
        self.rpc.call(method, params, lambda response: answered(*_outcome(response)))

    def call_session(self, method: str, params: Json, answered: Answered) -> None:
        self.call(method, {"sessionId": self.session_id} | params, answered)

    def cancel(self) -> None:
        self.rpc.notify("session/cancel", {"sessionId": self.session_id})

    def warn(self, code: str, text: str) -> None:
        self.report(Notice(code=code, text=cut(text, PREVIEW_CHARS_MAX), level="warning"))


def _outcome(response: Json) -> tuple[Json, Failure | None]:
    if response.get("error") is None and "result" in response:
        return fields.mapping(response["result"]), None
    return {}, _failure(fields.mapping(response.get("error")))


def _failure(error: Json) -> Failure:
    data, code = error.get("data"), error.get("code")
    parts = [error.get("message"), data, fields.mapping(data).get("details")]
    text = ": ".join(filter(None, map(fields.text, parts))) or "it gave no reason"
    return Failure(cut(text, PREVIEW_CHARS_MAX), code if type(code) is int else None)
