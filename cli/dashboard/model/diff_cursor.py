"""The cursor that moves through the Diff tab during a review, with its range and its search."""

from bisect import bisect_right
from collections.abc import Sequence

from nucleic.api import Comment
from nucleic.cli.dashboard.drawing.viewport import Viewport
from nucleic.cli.dashboard.model.diff_lines import DiffLine, same_place
from nucleic.cli.dashboard.model.page import Page

_FAR = 10**9


class DiffCursor:
    def __init__(self, page: Page, viewport: Viewport) -> None:
        self._page, self._viewport = page, viewport
        self._range_start: int | None = None
        self.at = self._line_at(viewport.top)
        self.sought = ""
        self._awaited: Comment | None = None  # The cursor goes there once the diff has loaded.

    @property
    def lines(self) -> Sequence[DiffLine]:
        return self._page.lines

    @property
    def line(self) -> DiffLine | None:
        return self.lines[self.at] if self.lines else None

    @property
    def has_range(self) -> bool:
        return self._range_start is not None

    @property
    def chosen(self) -> Sequence[DiffLine]:
        first, last = self._ends
        return self.lines[first : last + 1]

    @property
    def chosen_rows(self) -> range:
        return self._page.rows_of(*self._ends) if self.lines else range(0)

    def toggle_range(self) -> None:
        self._range_start = None if self.has_range or not self.lines else self.at

    def end_range(self) -> None:
        self._range_start = None

    def follow(self, page: Page) -> None:
        """Stays on the same lines when the diff is drawn anew, since an agent may be editing."""
        before, self._page = self._page, page
        if page.lines is before.lines:
            return
        if not (before.lines and page.lines):
            self.at, self._range_start = 0, None
            if self._awaited:
                self.go_to_comment(self._awaited)
            return
        row = before.starts[self.at] - self._viewport.top
        if self._range_start is not None:
            self._range_start = same_place(before.lines[self._range_start], page.lines)
        self.at = same_place(before.lines[self.at], page.lines)
        self._viewport.show_from(page.starts[self.at] - row)

    def move(self, key: str) -> None:
        if not self.lines:
            return
        rows, height = self._page.rows_of(self.at, self.at), self._viewport.height
        top = self._viewport.top
        if key in ("pageup", "pagedown"):
            self._viewport.scroll(key)
            step = max(1, height - 1) * (1 if key == "pagedown" else -1)
            self.at = self._line_at(max(top, min(rows.start, top + height)) + step)
            self.stay_in_view()
        elif step := {"up": -1, "k": -1, "down": 1, "j": 1, "home": -_FAR, "end": _FAR}.get(key, 0):
            self.go_to(self.at + step)

    def stay_in_view(self) -> None:
        """Brings the cursor along after the view has been scrolled."""
        top, height = self._viewport.top, self._viewport.height
        self.at = max(self._line_at(top), min(self.at, self._line_at(top + height - 1)))

    def go_to(self, index: int, *, rows_above: int | None = None) -> None:
        if not self.lines:
            return
        self.at = max(0, min(index, len(self.lines) - 1))
        rows = self._page.rows_of(self.at, self.at)
        if rows_above is None:
            self._viewport.reveal(rows)
        else:
            self._viewport.show_from(rows.start - rows_above)

    def go_to_file(self, path: str | None) -> None:
        for index in self._headings():
            if self.lines[index].path == path:
                self.go_to(index, rows_above=0)

    def go_to_comment(self, comment: Comment) -> None:
        """Goes to its file if the diff no longer has its line."""
        self._awaited = None if self.lines else comment
        self.go_to_file(comment.path)
        for index, line in enumerate(self.lines):
            if line.comment == comment:
                self.go_to(index, rows_above=self._viewport.height // 2)

    def step_file(self, step: int) -> bool:
        """False if there is no file in that direction."""
        beyond = [index for index in self._headings() if (index - self.at) * step > 0]
        if beyond:
            self.go_to(beyond[0 if step > 0 else -1], rows_above=0)
        return bool(beyond)

    def matches(self) -> list[int]:
        sought = self.sought.lower()
        return [
            index
            for index, line in enumerate(self.lines if sought else ())
            if sought in ((line.path or "") if line.kind == "heading" else line.text).lower()
        ]

    def step_match(self, step: int) -> tuple[int, int]:
        """Goes to the next match, round the end. Returns its place and the count of matches.

        A step of 0 accepts a match on the cursor's own line.
        """
        if not (found := self.matches()):
            return 0, 0
        beyond = bisect_right(found, self.at - (step <= 0))
        place = (beyond - (step < 0)) % len(found)
        self.go_to(found[place], rows_above=self._viewport.height // 3)
        return place + 1, len(found)

    @property
    def _ends(self) -> tuple[int, int]:
        other = self.at if self._range_start is None else self._range_start
        return min(self.at, other), max(self.at, other)

    def _headings(self) -> list[int]:
        return [index for index, line in enumerate(self.lines) if line.kind == "heading"]

    def _line_at(self, row: int) -> int:
        return max(0, bisect_right(self._page.starts, row) - 1)
