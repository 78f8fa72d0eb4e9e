"""Keeps one view fresh from a thread of its own, until it is no longer wanted."""

import threading
from collections.abc import Callable
from dataclasses import replace

from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.dashboard.model.hosts import explained
from nucleic.cli.dashboard.model.page import Page, Pages
from nucleic.cli.invocation import error_text

_SETTLE_S = 0.03  # With this delay, a held arrow key passes sessions without loading each.
_RETRY_S = 1.0


class Watch:
    def __init__(
        self, pages: Callable[[], Pages], canvas: Canvas, report: Callable[[Page], None]
    ) -> None:
        self._pages = pages
        self._canvas = canvas
        self._report = report
        self._shown: Page | None = None
        self._stopped = threading.Event()
        self.thread = threading.Thread(target=self._run, name="watch", daemon=True)
        self.thread.start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        rest_s, last = _SETTLE_S, Page()
        while not self._stopped.wait(rest_s):
            pages = self._pages()
            try:
                for page, rest_s in pages:
                    if page is not None:
                        self._show(last := page)
                    if self._stopped.wait(rest_s):
                        return
            except Exception as error:
                problem = self._canvas.rows(error_text(self._canvas, explained(error)))
                self._show(replace(last, rows=(*last.rows, *problem), seq=None))
            finally:
                pages.close()
            rest_s = _RETRY_S

    def _show(self, page: Page) -> None:
        if page != self._shown and not self._stopped.is_set():
            self._shown = page
            self._report(page)
