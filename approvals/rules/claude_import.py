"""Translates the permission rules in Claude Code's settings."""

import glob
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from nucleic.approvals.rules.matching import Effect, Kind
from nucleic.core.errors import NucleicError
from nucleic.core.limits import CONFIG_BYTES_MAX
from nucleic.core.text.decoding import decode_text

_ENTRY = re.compile(r"([^()\s]+)(?:\((.*)\))?", re.DOTALL)
_EFFECTS: tuple[Effect, ...] = ("deny", "ask", "allow")
_PATH_TOOLS: dict[str, Kind] = {"Read": "read", "Glob": "read", "Grep": "read"}
_PATH_TOOLS |= dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), "edit")


@dataclass(frozen=True)
class Source:
    path: Path
    is_for_repo: bool
    may_allow: bool  # False for a file that a repository ships, which may only restrict.


def sources(env: Mapping[str, str], repo: str | None) -> list[Source]:
    folder = env.get("CLAUDE_CONFIG_DIR") or (env.get("HOME") and f"{env['HOME']}/.claude")
    found = [Source(Path(folder, "settings.json"), False, True)] if folder else []
    if repo is not None:
        found.append(Source(Path(repo, ".claude", "settings.json"), True, False))
        found.append(Source(Path(repo, ".claude", "settings.local.json"), True, True))
    return [source for source in found if source.path.is_file()]


def entries(source: Source) -> Iterator[tuple[Effect, str]]:
    try:
        with source.path.open("rb") as file:
            settings = json.loads(decode_text(file.read(CONFIG_BYTES_MAX)).strip() or "{}")
        lists = [(e, settings.get("permissions", {}).get(e, [])) for e in _EFFECTS]
        if not all(isinstance(listed, list) for _, listed in lists):
            raise ValueError("permissions.allow, .ask and .deny must be lists")
    except (AttributeError, OSError, RecursionError, ValueError) as error:
        cause = "it is not laid out as settings" if isinstance(error, AttributeError) else error
        raise NucleicError(
            "bad_settings",
            f"Nothing was imported, because {source.path} cannot be read: {cause}.",
            "correct that file",
        ) from None
    yield from ((effect, str(entry)) for effect, listed in lists for entry in listed)


def translate(entry: str, source: Source) -> tuple[Kind, str] | None:
    """Returns a rule's kind and pattern, or None if Nucleic has no equivalent."""
    match = _ENTRY.fullmatch(entry.strip())
    if match is None:
        return None
    tool, detail = match[1], match[2] or "*"
    if tool == "Bash":
        return "command", re.sub(r":\*$", " *", detail)
    # Without a pattern, only Read and Edit stand for every tool of their kind.
    if tool in ("Read", "Edit") or (tool in _PATH_TOOLS and detail != "*"):
        return _PATH_TOOLS[tool], _path(detail, source)
    if tool == "WebFetch" and (detail == "*" or detail.startswith("domain:")):
        return "fetch", detail.removeprefix("domain:")
    if detail != "*":
        return None
    is_whole_server = tool.startswith("mcp__") and tool.count("__") == 1
    return "tool", f"{tool}__*" if is_whole_server else tool


def _path(detail: str, source: Source) -> str:
    """Translates a path.

    In Claude Code `//` starts an absolute path, and `/` a path relative to the repository or the
    settings' folder.
    """
    if detail.startswith("//"):
        return detail[1:]
    if detail.startswith("/"):
        return ("." if source.is_for_repo else glob.escape(str(source.path.parent))) + detail
    return detail
