"""An agent's Markdown as styled lines, with no escape in them but colour."""

import io
import re
from collections.abc import Iterable

from markdown_it import MarkdownIt
from rich.color import ColorSystem
from rich.console import Console
from rich.markdown import Markdown
from rich.segment import Segment
from rich.theme import Theme

from nucleic.core.text.display import printable

# Parsing and highlighting are slow, and some lexers worse than linear. Longer text is shown
# unstyled.
CHARS_MAX = 20_000
_HIGHLIGHTED_LINE_CHARS_MAX = 300

# With HTML on, rich would drop the `<T>` of `Vec<T>`.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_THEME = Theme({"markdown.code": "cyan", "markdown.code_block": "none"})
_FENCE = re.compile(r"\s*(`{3,}|~{3,})(.*)")


def rendered(text: str, width: int, *, colour: bool) -> str:
    """Renders Markdown for a terminal, with no newline at the end."""
    if len(text) <= CHARS_MAX:
        console = Console(file=io.StringIO(), width=width, theme=_THEME)
        rows = console.render_lines(_parsed(printable(text)), pad=False)
        shown = "\n".join(_row(segments, colour) for segments in rows).strip("\n")
        if shown and not _is_cropped(shown, text):
            return shown
    return printable(text).strip("\n")


def settled_length(text: str) -> int:
    """Returns the length of a growing text's finished blocks, which later text cannot change."""
    settled = offset = 0
    fence, after_blank = "", False
    for line in text.split("\n"):
        if after_blank and not fence and line[:1].strip():
            settled = offset
        if found := _FENCE.match(line):
            if not fence and "`" not in found[2]:
                fence = found[1]
            elif found[1].startswith(fence) and not found[2].strip():
                fence = ""
        after_blank = not line.strip()
        offset += len(line) + 1
    return settled


def _parsed(text: str) -> Markdown:
    markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = _PARSER.parse(text)
    for token in markdown.parsed:
        if max(map(len, token.content.split("\n"))) > _HIGHLIGHTED_LINE_CHARS_MAX:
            token.info = ""
        if token.tag == "h1":  # Rich would centre it, far from the text that it heads.
            token.tag = "h2"
        for child in token.children or ():
            if child.type == "softbreak":  # Keep the agent's line breaks.
                child.type = "hardbreak"
    return markdown


def _row(segments: Iterable[Segment], colour: bool) -> str:
    """Joins a row, and cleans its text again, since parsing decoded entities and links."""
    pieces = [(printable(segment.text), segment.style) for segment in segments]
    while pieces and not pieces[-1][0].strip(" "):
        pieces.pop()
    row = "".join(
        style.update_link(None).render(text, color_system=ColorSystem.STANDARD)
        if colour and style
        else text
        for text, style in pieces
    )
    return row.rstrip(" ")


def _is_cropped(shown: str, text: str) -> bool:
    """Whether rich cut the cells of a table that was too wide. A reply must lose nothing."""
    return shown.count("…") > text.count("…")
