"""Translates Codex's tool items into agent-neutral names, summaries and actions."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from nucleic.adapters.fields import string
from nucleic.core.model import Json
from nucleic.core.text.display import one_line
from nucleic.core.transcript.calls import Action

Status = Literal["ok", "failed", "denied", "interrupted"]

# The model can name any program as its shell, so only the system's own shells are unwrapped.
_WRAPPER = re.compile(r"(?:/usr|/usr/local|/opt/homebrew)?/bin/(?:ba|z)?sh -l?c ")
_WORD_PART = re.compile(r"""'([^']*)'|"((?>(?:[^"\\$`]|\\["\\$`])*))"|([\w@%+=:,./\]-]+)""")
_STATUSES: dict[str, Status] = {
    "completed": "ok",
    "declined": "denied",
    "interrupted": "interrupted",
}


@dataclass(frozen=True)
class Tool:
    name: str
    summary: str
    input: Json
    action: Action


def describe(item: Json, cwd: str) -> Tool | None:
    """Describes the tool call in an item, or returns None if the item is not one."""
    match item["type"]:
        case "commandExecution":
            return shell(item)
        case "fileChange":
            return patch(item["changes"], cwd)
        case "mcpToolCall":
            return mcp(item["server"], item["tool"], item.get("arguments"))
        case "dynamicToolCall":
            return _tool(item["tool"], item["tool"], {"arguments": item.get("arguments")})
        case "collabAgentToolCall":
            facts = {"prompt": item.get("prompt"), "agents": item.get("receiverThreadIds")}
            return _tool(item["tool"], item.get("prompt") or "", facts, Action(verb="internal"))
        case "subAgentActivity":
            summary = f"{item['kind']} {item['agentPath']}"
            facts = {"agent": item["agentThreadId"]}
            return _tool("subagent", summary, facts, Action(verb="internal"))
        case "webSearch":
            facts = {"query": item.get("query"), "action": item.get("action")}
            return _tool("web_search", item.get("query") or "", facts, Action(verb="fetch"))
        case "imageView":
            action = Action(verb="read", paths=(item["path"],))
            return _tool("view_image", item["path"], {"path": item["path"]}, action)
        case "imageGeneration":
            return _tool("generate_image", item.get("revisedPrompt") or "", {})
        case "sleep":
            return _tool("sleep", f"{item.get('durationMs')} ms", {}, Action(verb="internal"))
    return None


def shell(source: Json) -> Tool:
    """Describes a shell command, from its item or from the request about it."""
    command, cwd = unwrapped(source["command"]), source.get("cwd")
    action = Action(verb="shell", command=command, cwd=cwd)
    return _tool("shell", command, {"command": command, "cwd": cwd}, action)


def patch(changes: list[Json], cwd: str) -> Tool:
    named = [(change["path"], change["kind"].get("move_path")) for change in changes]
    paths = tuple(path for pair in named for path in pair if path is not None)
    diff = "".join(_diff(change, cwd) for change in changes)
    action = Action(verb="edit", cwd=cwd, paths=paths, diff=diff)
    summary = ", ".join(_shown(path, cwd) for path in paths)
    return _tool("apply_patch", summary, {"changes": changes}, action)


def mcp(server: str, tool: str, arguments: object) -> Tool:
    facts = arguments if isinstance(arguments, dict) else {"arguments": arguments}
    return _tool(f"mcp__{server}__{tool}", json.dumps(facts, ensure_ascii=False), facts)


def status(item: Json) -> Status:
    return _STATUSES.get(item.get("status") or "completed", "failed")


def output(item: Json) -> str:
    if item["type"] != "mcpToolCall":
        return string(item.get("aggregatedOutput") or "")
    if item.get("error"):
        return string(item["error"]["message"])
    parts = (item.get("result") or {}).get("content") or []
    return "\n".join(part.get("text") or f"[{part.get('type')}]" for part in parts)


def unwrapped(command: str) -> str:
    """Returns the source inside `/bin/bash -lc '...'`, or else the whole command.

    The source must be one shell word with no expansions.
    """
    wrapper = _WRAPPER.match(command)
    if wrapper is None:
        return command
    parts, position = [], wrapper.end()
    while part := _WORD_PART.match(command, position):
        parts.append(part[1] or part[3] or re.sub(r"\\(.)", r"\1", part[2] or ""))
        position = part.end()
    return "".join(parts) if parts and position == len(command) else command


def _tool(name: str, summary: str, facts: Json, action: Action | None = None) -> Tool:
    return Tool(string(name), one_line(summary), facts, action or Action())


def _shown(path: str, cwd: str) -> str:
    return path.removeprefix(cwd.rstrip("/") + "/")


def _diff(change: Json, cwd: str) -> str:
    """Builds a unified diff.

    Codex gives a whole file for an addition or a deletion, and bare hunks for an update.
    """
    path, body = _shown(change["path"], cwd), string(change["diff"])
    match change["kind"]["type"]:
        case "add":
            return f"--- /dev/null\n+++ {path}\n{_whole_file('+', body)}"
        case "delete":
            return f"--- {path}\n+++ /dev/null\n{_whole_file('-', body)}"
        case "update":
            target = change["kind"].get("move_path") or change["path"]
            hunks = body.removesuffix(f"\n\nMoved to: {target}").removesuffix("\n")
            return f"--- {path}\n+++ {_shown(target, cwd)}\n" + (hunks and f"{hunks}\n")
    raise ValueError("an unknown kind of change")


def _whole_file(sign: str, content: str) -> str:
    if not content:
        return ""
    lines = content.removesuffix("\n").split("\n")
    ranges = f"-0,0 +1,{len(lines)}" if sign == "+" else f"-1,{len(lines)} +0,0"
    ending = "" if content.endswith("\n") else "\\ No newline at end of file\n"
    return f"@@ {ranges} @@\n" + "".join(f"{sign}{line}\n" for line in lines) + ending
