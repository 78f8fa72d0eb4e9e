"""Results of the tools that run on Anthropic's servers, such as the advisor and web search.

They arrive inside the model's own reply, and Claude Code never asks about them.
"""

from nucleic.adapters import fields
from nucleic.core.model import Json
from nucleic.core.transcript.events import ToolFinished

# What a person can read. The other members are ids, or encrypted for the model.
_READABLE = ("error_code", "error_message", "text", "title", "url", "stdout", "stderr")


def finished(block: Json, subagent: str | None) -> ToolFinished:
    content = block.get("content")
    given = content if isinstance(content, list) else [content]
    parts = [{"text": part} if isinstance(part, str) else fields.mapping(part) for part in given]
    has_failed = block.get("is_error") or any(map(_is_failure, parts))
    return ToolFinished(
        tool_id=block["tool_use_id"],
        status="failed" if has_failed else "ok",
        output="\n".join(_text_of(part) for part in parts if part),
        subagent=subagent,
    )


def _is_failure(part: Json) -> bool:
    return str(part.get("type")).endswith("_error") or bool(part.get("return_code"))


def _text_of(part: Json) -> str:
    texts = (fields.text(part.get(member)) for member in _READABLE)
    return " ".join(filter(None, texts)) or f"[{part.get('type')}]"
