"""The two ways out of the adapter: JSON-RPC to Codex, and reports to the worker."""

from collections.abc import Callable
from typing import Literal

from nucleic.adapters.base import Report
from nucleic.core.limits import PREVIEW_CHARS_MAX
from nucleic.core.model import Json
from nucleic.core.text.display import cut
from nucleic.core.transcript.events import Notice

CALLS_AWAITED_MAX = 1_000

# Gets the result, or an empty one and the error's message.
Answered = Callable[[Json, str | None], None]


class Link:
    def __init__(self, write: Callable[[Json], None], report: Callable[[Report], None]) -> None:
        self.write = write
        self.report = report
        self._last_id = 0
        self._awaited: dict[int, Answered] = {}

    def call(self, method: str, params: Json, answered: Answered | None = None) -> None:
        self._last_id += 1
        if answered is not None:
            self._awaited[self._last_id] = answered
        self._awaited.pop(self._last_id - CALLS_AWAITED_MAX, None)
        self.write({"id": self._last_id, "method": method, "params": params})

    def take_response(self, message: Json) -> bool:
        """False if the message answers no call of ours."""
        call_id = message.get("id")
        if type(call_id) is not int or not 0 < call_id <= self._last_id:
            return False
        if answered := self._awaited.pop(call_id, None):
            result, error = message.get("result"), message.get("error")
            if isinstance(result, dict):
                answered(result, None)
            else:
                text = error.get("message") if isinstance(error, dict) else None
                answered({}, cut(str(text or "Codex gave no result"), PREVIEW_CHARS_MAX))
        return True

    def notice(
        self, code: str, text: str, level: Literal["info", "warning", "error"] = "warning"
    ) -> None:
        self.report(Notice(code=code, text=cut(text, PREVIEW_CHARS_MAX), level=level))


def text_input(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]
