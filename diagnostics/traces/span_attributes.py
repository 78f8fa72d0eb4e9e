"""Reduces tool, agent and model names to values that are safe to put in a span."""

import re

from nucleic.core.model import Json
from nucleic.diagnostics.traces.results import Attributes

OVERHEAD = ("ingest", "append", "broadcast")

_TIMING_KEYS = ("turn_total_ms", *(f"{s}_{unit}" for s in OVERHEAD for unit in ("ms", "count")))
_IDENTIFIER = re.compile(r"[A-Za-z0-9][\w.:@\[\]-]{0,63}(/[\w.:@\[\]-]{1,64}){0,2}", re.ASCII)
# A list, not a pattern: a model can call a tool by any name, and a server's name is the user's.
_TOOLS = {
    "agent", "apply_patch", "askuserquestion", "bash", "command", "delete", "edit", "execute",
    "exitplanmode", "fetch", "glob", "grep", "monitor", "move", "multiedit", "notebookedit",
    "plan", "read", "request_user_input", "search", "shell", "skill", "subagent", "task", "think",
    "todowrite", "web_search", "webfetch", "websearch", "write",
}  # fmt: skip


def tool_word(tool: str) -> str:
    word = tool.lower()
    if word in _TOOLS:
        return word
    return "mcp" if word.startswith("mcp") else "other"


def identifier(name: str | None) -> str:
    """An agent's or a model's name, unless it looks like a sentence or an absolute path."""
    if name is None:
        return "default"
    return name if _IDENTIFIER.fullmatch(name) else "other"


def timings(diagnostics: Json) -> Attributes:
    found = ((key, diagnostics.get(key)) for key in _TIMING_KEYS)
    return {key: value for key, value in found if isinstance(value, int | float)}
