"""Runs the dashboard with no terminal, types at it, and reads its screen."""

import asyncio
import contextlib
import functools
import os
import time
from pathlib import Path

from textual import events

from nucleic.cli.dashboard.app import Dashboard
from tests.support.waiting import PATIENCE_S

SCREENS = Path(__file__).with_name("screens")


def in_loop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


class Driver:
    """Its clock stands still, so a request takes no key until `read` is called."""

    def __init__(self, clients, **options):
        self.now = 0.0
        self.bells = 0
        self.app = Dashboard(clients, now=lambda: self.now, **options)
        self.app.bell = self._ring

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "".join(f"{strip.text.rstrip()}\n" for strip in self.strips)

    def style_of(self, text):
        return next(s.style for strip in self.strips for s in strip if text in s.text)

    async def until(self, condition, what="a condition"):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, f"waited for {what} in:\n{self.text}"
            await asyncio.sleep(0.01)

    async def see(self, *texts, without=None):
        def is_shown():
            shown = self.text
            return all(text in shown for text in texts) and not (without and without in shown)

        await self.until(is_shown, texts)

    async def press(self, *keys):
        """All at once, as from a fast typist. A key is a character, or Textual's name for it."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await self._drained()

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self._drained()

    async def read(self, *texts):
        """Sees them, and takes as long over it as a person would."""
        await self.see(*texts)
        self.now += 100
        await self._drained()

    async def calls_ended(self):
        await self.until(lambda: not self.app.state.calls_under_way)
        await self._drained()

    async def matches(self, name):
        await self.see(without="loading…")
        drawn = asyncio.Event()
        self.app.call_after_refresh(drawn.set)
        await drawn.wait()
        file = SCREENS / f"{name}.txt"
        if os.environ.get("NUCLEIC_UPDATE_SCREENS") == "1":
            file.write_text(self.text, encoding="utf-8")
        expected = file.read_text(encoding="utf-8")
        with contextlib.suppress(AssertionError):
            await self.until(lambda: self.text == expected)
        assert self.text == expected, "if this is meant, run: make screens"

    async def _drained(self):
        done = asyncio.Event()
        self.app.post(done.set)
        await asyncio.wait_for(done.wait(), PATIENCE_S)

    def _ring(self):
        self.bells += 1


@contextlib.asynccontextmanager
async def dashboard(client=None, size=(80, 24), hosts=None, **options):
    driver = Driver(hosts or {"local": client}, **options)
    async with driver.app.run_test(size=size):
        await driver.until(
            lambda: any(s.has_answered for s in driver.app.state.board.snapshots.values())
        )
        yield driver
