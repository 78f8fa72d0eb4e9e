"""Renders diffs, comments and conflicts, with control characters spelled out."""

import re
from collections.abc import Sequence

from nucleic.api import Comment, Conflict, Diff, FileChange
from nucleic.cli.output.screen import Screen
from nucleic.cli.views.widths import columns
from nucleic.core.text.display import revealed

_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan", "\\": "dim"}
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_NAME_COLUMNS_MAX = 60
FILES_SHOWN_MAX = 20


def patch(screen: Screen, text: str) -> str:
    lines, in_header = [], True
    for line in text.split("\n")[:-1]:
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@"))
        if in_header:
            lines.append(screen.paint(revealed(_QUOTED.sub(_unquoted, line)), "bold"))
        else:
            lines.append(screen.paint(revealed(line), _LINE_STYLES.get(line[:1], "")))
    return "".join(f"{line}\n" for line in lines)


def stat(screen: Screen, diff: Diff) -> str:
    names = [" → ".join(map(_name, filter(None, (f.old_path, f.path)))) for f in diff.files]
    width = min(max(map(columns, names)), _NAME_COLUMNS_MAX)
    lines = [
        f"{file.status:8}  {screen.paint(name)}{' ' * (width - columns(name))}  "
        + _counts(screen, file)
        for name, file in zip(names, diff.files, strict=True)
    ]
    lines.append(f"{files(len(names))} changed, {_counts(screen, diff)}")
    return "".join(f"{line}\n" for line in lines)


def conflicts(screen: Screen, found: Sequence[Conflict], command_for_all: str | None = None) -> str:
    """Lists conflicts.

    With `command_for_all`, a long file list is cut and points to that command.
    """
    several_repos = len({conflict.repo for conflict in found}) > 1
    lines = []
    for conflict in found:
        one, other = (screen.paint(name, "bold") for name in conflict.sessions)
        where = screen.paint(f" in {_name(conflict.repo)}" if several_repos else "", "dim")
        branch = "the branch " if conflict.with_target else ""
        lines.append(f"{one} conflicts with {branch}{other}{where}")
        paths = conflict.files or ["(over a folder that was renamed)"]
        shown = paths if command_for_all is None else paths[:FILES_SHOWN_MAX]
        lines += file_lines(screen, shown)
        if more := len(paths) - len(shown):
            note = f"  … and {more:,} more. See them all with: {command_for_all}"
            lines.append(screen.paint(note, "dim"))
    return "\n".join(lines)


def comments(screen: Screen, found: Sequence[Comment]) -> str:
    blocks = []
    for comment in found:
        lines = [screen.paint(f"{comment.id}. {place(comment)}", "bold")]
        lines += (screen.paint(f"  │ {revealed(line)}", "dim") for line in comment.quote)
        lines += (screen.paint(f"  {line}") for line in comment.text.split("\n"))
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def place(comment: Comment) -> str:
    end = f"-{comment.end_line}" if comment.end_line != comment.line else ""
    return f"{_name(comment.path)}:{comment.line}{end}" + " (removed)" * comment.removed


def comment_count(count: int) -> str:
    return "1 comment" if count == 1 else f"{count} comments"


def file_lines(screen: Screen, paths: Sequence[str]) -> list[str]:
    return [screen.paint(f"  {_name(path)}") for path in paths]


def files(count: int) -> str:
    return "1 file" if count == 1 else f"{count} files"


def _counts(screen: Screen, of: Diff | FileChange) -> str:
    if of.lines_added is None:
        return "binary"
    added, removed = f"+{of.lines_added}", f"-{of.lines_removed}"
    return f"{screen.paint(added, 'green')} {screen.paint(removed, 'red')}"


def _name(path: str) -> str:
    return revealed(path).replace("\n", "\\n").replace("\t", "\\t")


def _unquoted(match: re.Match[str]) -> str:
    return re.sub(r'\\(["\\])', r"\1", match[1])
