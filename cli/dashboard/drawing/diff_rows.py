"""Draws the lines of a diff, with their numbers and comments."""

from collections.abc import Sequence

from rich.text import Text

from nucleic.api import Diff, FileChange
from nucleic.cli.dashboard.drawing.canvas import Canvas, styled
from nucleic.cli.dashboard.model.diff_lines import DiffLine
from nucleic.cli.dashboard.model.page import Page
from nucleic.cli.views import diffs
from nucleic.cli.views.widths import columns
from nucleic.core.text.display import revealed

_SIGNS = {"added": ("+", "green"), "removed": ("-", "red"), "context": (" ", "")}
_NAME_COLUMNS_MAX = 50


def diff_page(canvas: Canvas, diff: Diff, lines: Sequence[DiffLine]) -> Page:
    digits = max(3, len(str(max((line.number for line in lines), default=0))))
    names_width = min(max(columns(file_name(file)) for file in diff.files), _NAME_COLUMNS_MAX)
    inner, gutter = Canvas(canvas.width - digits - 1), Text(" " * (digits + 1))
    rows: list[Text] = []
    starts = []
    for line in lines:
        starts.append(len(rows))
        if line.kind == "entry" and line.file:
            name = file_name(line.file)
            text = f"{line.file.status:8}  {name}{' ' * (names_width - columns(name))}  "
            rows += canvas.wrap(styled(text) + counts(line.file))
        elif line.kind == "totals":
            rows.append(styled(f"{diffs.files(len(diff.files))} changed, ") + counts(diff))
        elif line.kind == "heading" and line.file:
            status = styled(f"  {line.file.status}", "dim")
            rows += canvas.wrap(styled(f"▌{file_name(line.file)}", "bold") + status)
        else:
            first, *more = _body(inner, line)
            number = styled(f"{line.number:>{digits}} ", "dim") if line.is_code else gutter
            rows += (number + first, *(gutter + row for row in more))
    return Page(rows, lines=lines, starts=starts)


def file_name(file: FileChange) -> str:
    name = " → ".join(filter(None, (file.old_path, file.path)))
    return revealed(name).replace("\n", "\\n").replace("\t", "\\t")


def counts(of: Diff | FileChange) -> Text:
    if of.lines_added is None:
        return styled("binary")
    return styled(f"+{of.lines_added}", "green") + " " + styled(f"-{of.lines_removed}", "red")


def _body(canvas: Canvas, line: DiffLine) -> list[Text]:
    if line.comment:
        return [
            styled("│ ", "yellow") + row
            for row in Canvas(canvas.width - 2).text(line.text, "bold yellow")
        ]
    sign, style = _SIGNS.get(line.kind, ("", "cyan" if line.kind == "hunk" else "dim"))
    text = line.text if line.text.isprintable() else revealed(line.text)
    row = styled(sign + text, style)
    # Most lines fit, and wrapping them all would make a long diff slow to open.
    return [row] if row.cell_len <= canvas.width else canvas.wrap(row)
