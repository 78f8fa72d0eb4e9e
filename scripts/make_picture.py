"""Takes the README's picture: the real dashboard, on the demo's stand-in agents.

Usage: make_picture.py OUTPUT.svg
"""

import asyncio
import html
import os
import re
import sys
import time
from pathlib import Path

from rich.terminal_theme import TerminalTheme

from nucleic.cli.dashboard.app import Dashboard
from nucleic.cli.demo.playground import playground
from nucleic.cli.demo.printer import DemoPrinter
from nucleic.cli.output.screen import Screen
from nucleic.sync.pairing.hosts import LOCAL

SIZE = (104, 27)
WANTED = ("3 need you", "EXECUTE", "✗ flaky-test", "✗ review-api", "Working", "will pin that")
PATIENCE_S = 120
COLOURS = ("282c34", "e06c75", "98c379", "e5c07b", "61afef", "c678dd", "56b6c2", "dcdfe4")
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 20, 14
PALETTE = [tuple(bytes.fromhex(colour)) for colour in COLOURS]
THEME = TerminalTheme(PALETTE[0], PALETTE[7], PALETTE)


async def photograph(app):
    async with app.run_test(size=SIZE) as pilot:
        deadline = time.monotonic() + PATIENCE_S
        while True:
            is_live = app.state.inbox.is_live
            await pilot.pause(0.5)
            rows = app.screen._compositor.render_strips()
            text = "\n".join(row.text for row in rows)
            if is_live and all(wanted in text for wanted in WANTED):
                return rows
            if time.monotonic() > deadline:
                sys.exit(f"The dashboard never showed all of {WANTED}:\n{text}")
            if is_live and "EXECUTE" not in text:
                await pilot.press("space")


def svg(rows):
    """Textual's own export loads a font from the web, which GitHub blocks, and then misaligns."""
    width, height = SIZE[0] * CELL_WIDTH + 2 * MARGIN, SIZE[1] * CELL_HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-size="15" '
        'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
        f'<rect width="{width}" height="{height}" rx="8" fill="#{COLOURS[0]}"/>',
    ]
    for y, row in enumerate(rows):
        x = 0
        for segment in row.simplify():
            parts += shapes(segment, MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT)
            x += segment.cell_length
    return "\n".join([*parts, "</svg>\n"])


def shapes(segment, x, y):
    style, width = segment.style, segment.cell_length * CELL_WIDTH
    ink = (style.color.get_truecolor(THEME) if style.color else THEME.foreground_color).hex
    if style.reverse:
        yield f'<rect x="{x}" y="{y}" width="{width}" height="{CELL_HEIGHT}" fill="{ink}"/>'
        ink = THEME.background_color.hex
    looks = f'fill="{ink}"' + ' font-weight="bold"' * bool(style.bold)
    looks += ' opacity=".6"' * bool(style.dim)
    for word in re.finditer(r"─+|[^\s─]+", segment.text):
        left, length = x + word.start() * CELL_WIDTH, len(word[0]) * CELL_WIDTH
        if word[0][0] == "─":
            yield f'<rect x="{left}" y="{y + 10}" width="{length}" height="1" {looks}/>'
        else:
            place = f'x="{left}" y="{y + 15}" textLength="{length}"'
            yield f"<text {place} {looks}>{html.escape(word[0])}</text>"


def main():
    os.environ.pop("NO_COLOR", None)
    with playground(DemoPrinter(Screen.of(sys.stderr))) as box:
        rows = asyncio.run(photograph(Dashboard({LOCAL: box.client})))
    if paths := [row.text for row in rows if re.search(r"(?<!\S)/\w", row.text)]:
        sys.exit(f"The picture would show a path of this machine: {paths}")
    Path(sys.argv[1]).write_text(svg(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
