"""Measures text in terminal columns.

Rich does the measuring, as it does for the dashboard's own drawing. Importing it would slow `ls`
down, so it is loaded only for text that has more than ASCII and Nucleic's own symbols.
"""

from nucleic.core.text.display import one_line, printable

_ONE_COLUMN = frozenset(map(chr, range(128))) | frozenset("…·●•✓✗›→←↑↓×─━│▌╭╰")


def columns(text: str) -> int:
    if _is_one_column_each(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def fit(text: str, width: int | None) -> str:
    """Make the text one printable line that is at most `width` columns wide."""
    text = one_line(printable(text[:4000]), 500)
    if width is None or columns(text) <= width:
        return text
    if width <= 1:
        return "…" * width
    return wrapped(text, width - 1)[0] + "…"


def wrapped(line: str, width: int | None) -> list[str]:
    """Break a line into rows of at most `width` columns. No character is lost."""
    if width is None or columns(line) <= width:
        return [line]
    if _is_one_column_each(line):
        return [line[start : start + width] for start in range(0, len(line), width)]
    from rich.cells import chop_cells

    return chop_cells(line, width)


def _is_one_column_each(text: str) -> bool:
    return text.isascii() or _ONE_COLUMN.issuperset(text)
