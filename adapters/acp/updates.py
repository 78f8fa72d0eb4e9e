"""Makes whole messages and tool calls out of the agent's chunks and partial updates."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from nucleic.adapters import fields
from nucleic.adapters.acp.actions import texts_in
from nucleic.adapters.acp.link import Link
from nucleic.core.limits import LINE_BYTES_MAX
from nucleic.core.model import Json
from nucleic.core.transcript.events import (
    Message,
    Reasoning,
    Request,
    TextDelta,
    ToolFinished,
    ToolStarted,
)

_OPEN_TOOLS_MAX = 1_000


class Speech:
    """Joins chunks into messages. ACP marks no end, so a message ends when anything else begins."""

    def __init__(self, link: Link) -> None:
        self.last_message = ""
        self._link = link
        self._chunks: list[str] = []
        self._chars = 0
        self._is_thought = False
        self._message_id: object = None

    def add(self, update: Json, *, is_thought: bool) -> None:
        block, message_id = update["content"], update.get("messageId")
        text = (
            fields.string(block["text"])
            if block["type"] == "text"
            else f"[{fields.string(block['type'])}]"
        )
        is_another = (is_thought, message_id) != (self._is_thought, self._message_id)
        if is_another or self._chars > LINE_BYTES_MAX:
            self.end()
        self._is_thought, self._message_id = is_thought, message_id
        if text:
            self._chunks.append(text)
            self._chars += len(text)
            if not is_thought:
                self._link.report(TextDelta(text=text))

    def end(self, *, cut_off: bool = False) -> None:
        text, self._chunks, self._chars = "".join(self._chunks), [], 0
        if text and self._is_thought:
            self._link.report(Reasoning(text=text))
        elif text:
            self.last_message = text
            self._link.report(Message(text=text, cut_off=cut_off))


@dataclass
class _Tool:
    call: Json = field(default_factory=dict)
    is_shown: bool = False
    is_denied: bool = False


class Tools:
    def __init__(self, link: Link, speech: Speech, describe: Callable[[Json], Request]) -> None:
        self._link = link
        self._speech = speech
        self._describe = describe
        self._open: dict[str, _Tool] = {}

    def update(self, update: Json) -> None:
        tool_id, status = fields.string(update["toolCallId"]), update.get("status")
        is_over = status in ("completed", "failed")
        if is_over and tool_id not in self._open and update["sessionUpdate"] != "tool_call":
            return  # A late update for a call that was already reported as finished.
        tool = self._merge(update)
        if is_over:
            self._finish(tool_id, "ok" if status == "completed" else "failed")
        elif status == "in_progress":  # While it is pending, its input may still be streaming.
            self._show(tool)

    def asked(self, call: Json, *, is_own: bool) -> Request:
        """Describes the call in a permission request, which may give only an earlier call's id."""
        if not is_own:
            return self._describe(call)
        tool = self._merge(call)
        self._show(tool)
        return self._describe(tool.call)

    def mark_denied(self, tool_id: str | None) -> None:
        if tool_id in self._open:
            self._open[tool_id].is_denied = True

    def give_up(self) -> None:
        for tool_id in list(self._open):
            self._finish(tool_id, "interrupted")

    def _merge(self, update: Json) -> _Tool:
        tool = self._open.setdefault(fields.string(update["toolCallId"]), _Tool())
        tool.call |= {name: value for name, value in update.items() if value is not None}
        if len(self._open) > _OPEN_TOOLS_MAX:
            self._finish(next(iter(self._open)), "interrupted")
        return tool

    def _show(self, tool: _Tool) -> None:
        if not tool.is_shown:
            self._speech.end()
            seen, tool.is_shown = self._describe(tool.call), True
            facts: Json = {"tool": seen.tool, "summary": seen.summary, "input": seen.input}
            self._link.report(ToolStarted(tool_id=tool.call["toolCallId"], **facts))

    def _finish(self, tool_id: str, status: Literal["ok", "failed", "interrupted"]) -> None:
        tool = self._open.pop(tool_id)
        self._show(tool)
        raw = fields.mapping(tool.call.get("rawOutput"))
        code = raw.get("exit_code", fields.mapping(raw.get("metadata")).get("exit"))
        code = code if type(code) is int and abs(code) < 2**32 else None
        if status == "ok" and code:
            status = "failed"
        finished = ToolFinished(
            tool_id=tool_id,
            status="denied" if tool.is_denied else status,
            output="" if status == "interrupted" else "\n".join(texts_in(tool.call)),
            exit_code=code,
        )
        self._link.report(finished)
