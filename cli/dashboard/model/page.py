"""What a background thread hands to the screen."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from rich.text import Text

from nucleic.cli.dashboard.model.diff_lines import DiffLine


@dataclass(frozen=True)
class Page:
    """It passes between threads, so none of its sequences may be changed afterwards."""

    rows: Sequence[Text] = ()
    seq: int | None = None  # It shows the session's work up to this event.
    found_at: int | None = None  # The row of the search hit that it was opened for.
    snapshot: str | None = None  # Names the files of a diff, for `mark_seen`.
    lines: Sequence[DiffLine] = ()
    starts: Sequence[int] = ()  # The first row of each of `lines`.

    def rows_of(self, first: int, last: int) -> range:
        """The rows that those lines take up."""
        is_final = last + 1 == len(self.starts)
        return range(self.starts[first], len(self.rows) if is_final else self.starts[last + 1])


# Yields the page to show, or None if it is not ready, and how many seconds to rest.
Pages = Generator[tuple[Page | None, float], None, None]
