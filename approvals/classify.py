"""Classifies a tool call: splits it into parts, and gives each a risk."""

import os
from urllib.parse import unquote, urlsplit

from nucleic.approvals.assessment import Assessment, Part, PathContext
from nucleic.approvals.shell.bounds import Unreadable, unreadable
from nucleic.approvals.shell.paths import Places
from nucleic.approvals.shell.walk import parts_of
from nucleic.core import delegation
from nucleic.core.transcript.calls import Action


def assess(tool: str, action: Action, path_context: PathContext) -> Assessment:
    """Classifies a tool call, and never raises.

    It reads the file system only to resolve links and expand patterns.
    """
    try:
        return _assess(tool, action, path_context)
    except Exception as error:  # Whatever went wrong, a person can still decide.
        why = str(error) if isinstance(error, Unreadable) else "it could not be read"
        part = unreadable(action.command or action.url or tool, why)
        return Assessment("shell" if action.verb == "shell" else "opaque", (part,))


def _assess(tool: str, action: Action, path_context: PathContext) -> Assessment:
    cwd = os.path.join(path_context.cwd, action.cwd) if action.cwd else path_context.cwd
    match action.verb:
        case "shell" if action.command is not None:
            return Assessment("shell", parts_of(action.command, cwd, Places(path_context)))
        case "read" | "edit" if action.paths:
            places, writes = Places(path_context), action.verb == "edit"
            paths = [places.with_home(path) for path in action.paths]
            return Assessment("paths", tuple(places.part(p, cwd, writes=writes) for p in paths))
        case "fetch":
            return Assessment("url", (_fetch(tool, action.url, cwd, path_context),))
        case "internal":
            return Assessment("internal", (Part("tool", "read_only", tool, "stays in the agent"),))
    if (risk := delegation.risk_of(tool)) is not None:
        return Assessment("internal", (Part("tool", risk, tool, "acts on its own children"),))
    return Assessment("opaque", (Part("tool", "unknown", tool, "its effect cannot be read"),))


def _fetch(tool: str, url: str | None, cwd: str, path_context: PathContext) -> Part:
    if url is None:
        return Part("fetch", "network", tool, "searches the web")
    try:
        address = urlsplit(url)
    except ValueError:
        return unreadable(url, "it is not a URL")
    if address.scheme == "file" and address.netloc in ("", "localhost"):
        return Places(path_context).part(unquote(address.path), cwd, writes=False)
    # URL parsers disagree on which host these name.
    ambiguous = any(char in "\\%" or char <= " " for char in address.netloc)
    if address.scheme not in ("http", "https") or not address.hostname or ambiguous:
        return unreadable(url, "it is not a plain web address")
    return Part("fetch", "network", url, "uses the network", host=address.hostname.rstrip("."))
