"""Rows as rich text: their styles, and where they break."""

from rich.console import Console

from nucleic.cli.dashboard.drawing.canvas import Canvas, styled


def test_a_style_continues_over_line_ends_and_wrapped_rows():
    canvas, console = Canvas(12), Console()
    painted = canvas.rows(canvas.paint("a first long line\n\nsecond", "bold red"))
    for rows in (painted, canvas.text("a first long line\n\nsecond", "bold red")):
        assert [row.plain for row in rows] == ["a first ", "long line", "", "second"]
        styles = [row.get_style_at_offset(console, 0) for row in rows if row]
        assert [(style.bold, style.color.number) for style in styles] == [(True, 1)] * 3


def test_rows_that_differ_only_in_style_are_unequal_so_that_they_are_redrawn():
    assert styled("y", "dim") != styled("y", "bold")


def test_escapes_are_removed_and_markup_is_kept_as_text():
    row = styled("\x1b[2J[bold]x")
    assert (row.plain, row.spans) == ("[bold]x", [])


def test_joined_emoji_fill_a_row_and_are_not_split():
    family = "👨\u200d👩\u200d👧\u200d👦"
    assert [row.plain for row in Canvas(12).text(family * 7)] == [family * 6, family]
