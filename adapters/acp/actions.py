"""Works out what an ACP tool call would do, from the protocol alone. If in doubt, it is `other`."""

import difflib
import json
import posixpath
import re
import shlex

from nucleic.adapters import fields
from nucleic.core.model import Json
from nucleic.core.transcript.calls import Action

_KINDS = ("read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode")
_NAME = re.compile(r"[A-Za-z][\w.:-]{0,99}", re.ASCII)
_FOLDERS = ("cwd", "workdir")
# Any other member, such as `env` or `args`, might change what the command does.
_PLAIN_SHELL = frozenset({"command", "description", "timeout", "run_in_background", *_FOLDERS})
_COMPARED_LINES_MAX = 2_000  # difflib is quadratic.


def tool_name(call: Json) -> str:
    """Returns the tool's name for the audit ledger.

    The title is never used, because it holds commands and paths.
    """
    name = call.get("name")
    if isinstance(name, str) and _NAME.fullmatch(name):
        return name
    return fields.string(call["kind"]) if call.get("kind") in _KINDS else "other"


def action_of(call: Json, cwd: str) -> Action:
    given, kind = fields.mapping(call.get("rawInput")), call.get("kind")
    changes = [each for each in fields.objects(call.get("content")) if each.get("type") == "diff"]
    named = [
        fields.string(each["path"]) for each in (*changes, *fields.objects(call.get("locations")))
    ]
    paths = tuple(dict.fromkeys(posixpath.join(cwd, path) for path in named))
    if kind == "execute":
        return shell(given, cwd)
    if kind == "fetch":
        return Action(verb="fetch", url=fields.text(given.get("url")))
    if kind == "edit" and paths:
        diffs = (diff(each["path"], each.get("oldText") or "", each["newText"]) for each in changes)
        return Action(verb="edit", paths=paths, diff="".join(diffs) or None)
    if kind in ("read", "search") and paths and not changes:
        return Action(verb="read", paths=paths)
    return Action(paths=paths)


def shell(given: Json, cwd: str) -> Action:
    command = given.get("command")
    if isinstance(command, list):
        command = shlex.join(map(fields.string, command))
    folders = {posixpath.join(cwd, given[name]) for name in _FOLDERS if given.get(name)}
    if not fields.text(command) or len(folders) > 1 or not given.keys() <= _PLAIN_SHELL:
        return Action()
    return Action(verb="shell", command=command, cwd=folders.pop() if folders else cwd)


def diff(path: str, old: object, new: object) -> str:
    before, after = _lines(fields.string(old)), _lines(fields.string(new))
    name = path if path.isprintable() else json.dumps(path)
    if max(len(before), len(after)) <= _COMPARED_LINES_MAX:
        lines = list(difflib.unified_diff(before, after, name, name, lineterm=""))
    else:
        lines = [f"--- {name}", f"+++ {name}", f"@@ -1,{len(before)} +1,{len(after)} @@"]
        lines += [f"-{line}" for line in before] + [f"+{line}" for line in after]
    return "".join(f"{line}\n" for line in lines)


def texts_in(call: Json) -> list[str]:
    blocks = (fields.mapping(each.get("content")) for each in fields.objects(call.get("content")))
    return [block["text"] for block in blocks if fields.text(block.get("text"))]


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
