"""Turns prompts into content blocks, and what Claude Code says and does into events."""

import re
from collections.abc import Container, Sequence
from typing import Any, Literal

from nucleic.adapters import fields
from nucleic.adapters.base import Part
from nucleic.adapters.claude import server_tools, tools
from nucleic.core.model import Json
from nucleic.core.text.display import one_line
from nucleic.core.transcript.events import (
    Event,
    Message,
    Notice,
    Reasoning,
    ToolFinished,
    ToolStarted,
)

_EXIT_CODE = re.compile(r"Exit code (\d{1,3})\b")
_STOPPED = ("user-rejected", "interrupted", "cancelled")


def prompt(text: str, parts: Sequence[Part]) -> str | list[Json]:
    """The prompt goes last, because Claude Code reads `@path` only in the last block."""
    return [*map(_block, parts), {"type": "text", "text": text}] if parts else text


def _block(part: Part) -> Json:
    if part.kind == "text":
        return {"type": "text", "text": part.data.decode()}
    source = {"type": "base64", "media_type": part.media_type, "data": part.base64}
    if part.kind == "image":
        return {"type": "image", "source": source}
    return {"type": "document", "source": source, "title": part.name}


def subagent_of(message: Json) -> str | None:
    return fields.text(message.get("agent_id")) or fields.text(message.get("parent_tool_use_id"))


def said(message: Json, block: Json, cwd: str) -> Event | None:
    """The event for one block of an `assistant` message. Raises KeyError for an unknown kind."""
    subagent = subagent_of(message)
    match block["type"]:
        case "text":
            cut_off = bool(message.get("aborted"))
            text = block["text"]
            return Message(text=text, subagent=subagent, cut_off=cut_off) if text else None
        case "thinking":
            thought = block["thinking"]
            return Reasoning(text=thought, subagent=subagent) if thought else None
        case "redacted_thinking":
            return None
        case "tool_use" | "server_tool_use" | "mcp_tool_use":
            tool, given = block["name"], block["input"]
            summary = tools.summary(tool, given, cwd)
            return ToolStarted(
                tool_id=block["id"], tool=tool, summary=summary, input=given, subagent=subagent
            )
        case str(kind) if kind.endswith("_tool_result"):
            return server_tools.finished(block, subagent)
    raise KeyError(block["type"])


def tool_finished(message: Json, block: Json, denied: Container[str]) -> ToolFinished:
    tool_id, output = block["tool_use_id"], text_of(block.get("content"))
    # A hook's approval can come ahead of our denial, and the call has then run.
    ran = not block.get("is_error") or _exit_code(message, output) is not None
    was_denied = tool_id in denied and not ran
    status = "denied" if was_denied else _status(message, block)
    return ToolFinished(
        tool_id=tool_id,
        status=status,
        # For a call that never ran, the text is only Claude's instructions to its model.
        output="" if status == "interrupted" or was_denied else output,
        exit_code=_exit_code(message, output) if status in ("ok", "failed") else None,
        subagent=subagent_of(message),
    )


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    blocks = map(fields.mapping, fields.items(content))
    return "\n".join(str(block.get("text", f"[{block.get('type')}]")) for block in blocks)


def notice(message: Json) -> Notice | None:
    """Returns a notice for a `system` message that a person should see, or else None."""
    match message["subtype"]:
        case "api_retry":
            cause = message.get("error_status") or message.get("error")
            attempt = f"{message['attempt']} of {message['max_retries']}"
            return _warning("api_retry", f"The model's API failed ({cause}). Retry {attempt}.")
        case "model_fallback":
            change = f"from {message.get('original_model')} to {message.get('fallback_model')}"
            return _warning("model_changed", f"Claude Code switched {change}.")
        case "compact_boundary":
            return Notice(code="compacted", text="Claude Code compacted the conversation.")
        case "informational" | "notification" | "local_command_output":
            text = message.get("content") or message["text"]
            return Notice(code="agent_notice", text=text)
    return None


def _warning(code: str, text: str) -> Notice:
    return Notice(code=code, text=one_line(text), level="warning")


def _status(message: Json, block: Json) -> Literal["ok", "failed", "denied", "interrupted"]:
    if not block.get("is_error"):
        return "ok"
    for meta in map(fields.mapping, fields.items(message.get("tool_result_meta"))):
        kind = meta.get("non_execution_kind") or meta.get("stop_kind")
        if kind and meta.get("id") == block["tool_use_id"]:
            return "interrupted" if kind in _STOPPED else "denied"
    return "failed"


def _exit_code(message: Json, output: str) -> int | None:
    details = message.get("tool_use_result")
    if isinstance(details, str):
        found = _EXIT_CODE.match(output)
        return int(found[1]) if found else None
    details = fields.mapping(details)
    # Claude calls some non-zero exits a success, such as grep's 1, and does not report the code.
    unknown = details.get("backgroundTaskId") or details.get("returnCodeInterpretation")
    return 0 if "stdout" in details and not unknown else None
