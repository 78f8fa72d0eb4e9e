"""Sends the adapter's output: JSON-RPC to Codex, and reports to the worker."""

from collections.abc import Callable, Sequence
from typing import Literal

from nucleic.adapters import fields, jsonrpc
from nucleic.adapters.base import Part, Report
from nucleic.core.limits import PREVIEW_CHARS_MAX
from nucleic.core.model import Json
from nucleic.core.text.display import cut
from nucleic.core.transcript.events import Notice

CALLS_AWAITED_MAX = 1_000

# It is called with the result, or with an empty result and the error's message.
Answered = Callable[[Json, str | None], None]


class Link:
    def __init__(self, write: Callable[[Json], None], report: Callable[[Report], None]) -> None:
        self.rpc = jsonrpc.Peer(write, sends_version=False, pending_max=CALLS_AWAITED_MAX)
        self.report = report

    def call(self, method: str, params: Json, answered: Answered = lambda *_: None) -> None:
        self.rpc.call(method, params, lambda response: answered(*_outcome(response)))

    def take_response(self, message: Json) -> bool:
        """Return False if the message answers no call that was ever made."""
        return self.rpc.take_response(message) or self.rpc.has_sent(message.get("id"))

    def notice(
        self, code: str, text: str, level: Literal["info", "warning", "error"] = "warning"
    ) -> None:
        self.report(Notice(code=code, text=cut(text, PREVIEW_CHARS_MAX), level=level))


def _outcome(response: Json) -> tuple[Json, str | None]:
    if isinstance(result := response.get("result"), dict):
        return result, None
    text = fields.mapping(response.get("error")).get("message")
    return {}, cut(str(text or "Codex gave no result"), PREVIEW_CHARS_MAX)


def user_input(text: str, parts: Sequence[Part] = ()) -> list[Json]:
    texts = [*(part.data.decode() for part in parts if part.kind == "text"), text]
    images = (f"data:{p.media_type};base64,{p.base64}" for p in parts if p.kind == "image")
    return [
        *({"type": "text", "text": each} for each in texts),
        *({"type": "image", "url": url} for url in images),
    ]
