"""What each of Claude Code's tools would do, told from its input."""

import difflib
import json
import posixpath
import re
from collections.abc import Callable

from nucleic.adapters import fields
from nucleic.core.model import Json
from nucleic.core.text.display import one_line
from nucleic.core.transcript.calls import Action

QUESTION_TOOL = "AskUserQuestion"
PLAN_TOOL = "ExitPlanMode"

COMMANDS_AND_EDITS = frozenset({"Bash", "Monitor", "Edit", "NotebookEdit", "Write"})

_INTERNAL = frozenset(
    {QUESTION_TOOL, PLAN_TOOL, "EnterPlanMode", "TodoWrite", "ToolSearch", "TaskOutput"}
    | {"TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskStop", "CronList", "CronDelete"}
    | {"ListAgents", "ReportFindings", "ScheduleWakeup", "Skill", "StructuredOutput"}
)
_SUMMARY_MEMBERS = {
    "Agent": "description",
    "Bash": "command",
    "Edit": "file_path",
    "Glob": "pattern",
    "Grep": "pattern",
    "Monitor": "command",
    "NotebookEdit": "notebook_path",
    "Read": "file_path",
    "Skill": "skill",
    "TaskCreate": "subject",
    "ToolSearch": "query",
    "WebFetch": "url",
    "WebSearch": "query",
    "Write": "file_path",
    PLAN_TOOL: "plan",
}
_COMPARED_LINES_MAX = 500  # difflib takes quadratic time.
_PATTERNS_MAX = 64
_BRACES = re.compile(r"\{([^{}]*)\}")


def summary(tool: str, given: Json, cwd: str) -> str:
    if tool == QUESTION_TOOL:
        asked = (fields.mapping(each) for each in fields.items(given.get("questions")))
        return one_line(" ".join(fields.text(each.get("question")) or "" for each in asked))
    member = _SUMMARY_MEMBERS.get(tool, "")
    if (gist := fields.text(given.get(member))) is None:
        return one_line(json.dumps(given, ensure_ascii=False)) if given else ""
    return one_line(gist.removeprefix(f"{cwd}/") if member.endswith("_path") else gist)


def action(tool: str, given: Json, cwd: str) -> Action:
    """Returns what a call would do. The verb is `other` for an unknown tool or unexpected input."""
    if tool in _INTERNAL:
        return Action(verb="internal")
    try:
        found = _ACTIONS[tool](given)
    except (KeyError, TypeError, ValueError):
        return Action()
    # Claude is launched so that every command starts in the session's folder.
    return found.model_copy(update={"cwd": cwd}) if found.verb == "shell" else found


def _string(given: Json, member: str, default: str | None = None) -> str:
    value = given.get(member, default)
    if not isinstance(value, str):
        raise TypeError(member)
    return value


def _shell(given: Json) -> Action:
    return Action(verb="shell", command=_string(given, "command"))


def _search(given: Json, pattern_member: str) -> Action:
    folder, pattern = _string(given, "path", "."), _string(given, pattern_member, "")
    # A pattern can be absolute, or climb out of the folder. Grep takes several in one string.
    several = pattern.split() if pattern_member == "glob" else [pattern]
    patterns = [each for one in several if one for each in _alternatives(one)]
    # `**` may match no folder at all.
    patterns += [each.replace("**/", "") for each in patterns if ".." in each]
    paths = (each if each[:1] == "~" else posixpath.join(folder, each) for each in patterns)
    return Action(verb="read", paths=tuple(dict.fromkeys((folder, *paths))))


def _alternatives(pattern: str) -> list[str]:
    """Expands the braces in a pattern, since one of the alternatives could lead elsewhere."""
    done, left = [], [pattern]
    for _ in range(2 * _PATTERNS_MAX):
        each = left.pop(0)
        if found := _BRACES.search(each):
            branches = found[1].split(",", _PATTERNS_MAX * 2)
            left += [each[: found.start()] + branch + each[found.end() :] for branch in branches]
        else:
            done.append(each)
        if not left:
            return done
        if len(left) > _PATTERNS_MAX:
            break
    raise ValueError("too many alternatives")


def _write(given: Json) -> Action:
    return _change(_string(given, "file_path"), "", _string(given, "content"), "the whole file")


def _edit(given: Json) -> Action:
    old, new = _string(given, "old_string"), _string(given, "new_string")
    scope = "every occurrence" if given.get("replace_all") else ""
    return _change(_string(given, "file_path"), old, new, scope)


def _notebook_edit(given: Json) -> Action:
    scope = f"{_string(given, 'edit_mode', 'replace')} cell {_string(given, 'cell_id', '')}"
    return _change(_string(given, "notebook_path"), "", _string(given, "new_source"), scope)


def _subagent(given: Json) -> Action:
    # With `isolation` it makes a worktree, or runs elsewhere.
    return Action() if given.get("isolation") else Action(verb="internal")


def _change(path: str, old: str, new: str, scope: str) -> Action:
    """Returns an edit with its diff.

    Line numbers count from the start of the fragment, because the request does not include the
    file.
    """
    before, after = _lines(old), _lines(new)
    name = path if path.isprintable() else json.dumps(path)
    removed, added = (f"{min(len(side), 1)},{len(side)}" for side in (before, after))
    heading = f"@@ -{removed} +{added} @@ {one_line(scope)}".rstrip()
    lines = [f"--- {name}", f"+++ {name}", heading, *_compared(before, after)]
    return Action(verb="edit", paths=(path,), diff="\n".join(lines) + "\n")


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _compared(before: list[str], after: list[str]) -> list[str]:
    if max(len(before), len(after)) > _COMPARED_LINES_MAX or before == after:
        return [f"-{line}" for line in before] + [f"+{line}" for line in after]
    whole = difflib.unified_diff(before, after, n=_COMPARED_LINES_MAX, lineterm="")
    return list(whole)[3:]  # One hunk, without difflib's own headings.


_ACTIONS: dict[str, Callable[[Json], Action]] = {
    "Agent": _subagent,
    "Bash": _shell,
    "Edit": _edit,
    "Glob": lambda given: _search(given, "pattern"),
    "Grep": lambda given: _search(given, "glob"),
    "LSP": lambda given: Action(verb="read", paths=(_string(given, "filePath"),)),
    "Monitor": _shell,
    "NotebookEdit": _notebook_edit,
    "Read": lambda given: Action(verb="read", paths=(_string(given, "file_path"),)),
    "WebFetch": lambda given: Action(verb="fetch", url=_string(given, "url")),
    "WebSearch": lambda _: Action(verb="fetch"),
    "Write": _write,
}
