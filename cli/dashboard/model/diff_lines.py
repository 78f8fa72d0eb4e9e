"""A diff as a list of lines that know their file and number, so that a cursor can act on them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from nucleic.api import Comment, Diff, FileChange

# An "entry" is a file in the list at the top, and a "heading" begins that file's own lines.
Kind = Literal[
    "entry", "totals", "note", "heading", "hunk", "added", "removed", "context", "comment"
]

_HUNK = re.compile(r"@@ -([0-9]{1,9})(?:,[0-9]+)? \+([0-9]{1,9})")
_KINDS: dict[str, Kind] = {"+": "added", "-": "removed", " ": "context"}
_SAID_BY_HEADING = ("index ", "--- ", "+++ ", "similarity ", "rename ", "new file mode 100644")


@dataclass(frozen=True, slots=True)
class DiffLine:
    kind: Kind
    text: str = ""  # A line of a file has no + or - here.
    file: FileChange | None = None
    number: int = 0  # In the old file for a removed line, and otherwise in the new one.
    nearest: int = 1  # The line of the new file at which an editor should open.
    comment: Comment | None = None

    @property
    def is_code(self) -> bool:
        return self.kind in _KINDS.values()

    @property
    def path(self) -> str | None:
        return self.file.path if self.file else None


@dataclass(frozen=True)
class Selection:
    """The lines that a comment is made on."""

    path: str
    first: int
    last: int
    removed: bool
    quote: list[str] | None  # None if the diff does not show all of them.


def diff_lines(diff: Diff, comments: Sequence[Comment] = ()) -> list[DiffLine]:
    """The list of files, and then each file's lines, with every comment under its last line."""
    under: dict[tuple[str | None, bool, int], list[Comment]] = defaultdict(list)
    for comment in comments:
        under[comment.path, comment.removed, comment.end_line].append(comment)
    lines = [DiffLine("entry", file=file) for file in diff.files]
    lines.append(DiffLine("totals"))
    for line in _patch_lines(diff):
        lines.append(line)
        if line.is_code:
            here = under.get((line.path, line.kind == "removed", line.number), ())
            lines += (DiffLine("comment", c.text, line.file, 0, line.nearest, c) for c in here)
    return lines


def _patch_lines(diff: Diff) -> Iterator[DiffLine]:
    """The patch has the files in the order of `diff.files`, so their names need not be parsed."""
    files = iter(diff.files)
    file, header, is_in_hunk, old, new = None, None, False, 0, 1
    for text in (diff.patch or "").split("\n")[:-1]:
        if text.startswith("diff --git "):
            is_in_hunk, new = False, 1
            if text != header:  # A file that became a link has two parts with the same header.
                file, header = next(files, None), text
                yield DiffLine("note")
                yield DiffLine("heading", file=file)
        elif hunk := _HUNK.match(text):
            is_in_hunk, old, new = True, int(hunk[1]), int(hunk[2])
            yield DiffLine("hunk", text, file, nearest=max(1, new))
        elif is_in_hunk and (kind := _KINDS.get(text[:1])):
            yield DiffLine(kind, text[1:], file, old if kind == "removed" else new, max(1, new))
            old, new = old + (kind != "added"), new + (kind != "removed")
        elif not text.startswith(_SAID_BY_HEADING):
            yield DiffLine("note", text, file, nearest=max(1, new))


def selection(lines: Sequence[DiffLine]) -> Selection | None:
    """A range with lines of both sides counts as its new side. None unless it is in one file."""
    code = [line for line in lines if line.is_code]
    paths = {line.path for line in code}
    if len(paths) != 1 or (path := paths.pop()) is None:
        return None
    side = [line for line in code if line.kind != "removed"] or code
    first, last = side[0].number, side[-1].number
    quote = [line.text for line in side] if len(side) == last - first + 1 else None
    return Selection(path, first, last, side[0].kind == "removed", quote)


def same_place(line: DiffLine, among: Sequence[DiffLine]) -> int:
    """Finds where a line has gone in a newer diff: the same text if possible, or else nearby."""
    own = [index for index, each in enumerate(among) if each.path == line.path]

    def distance(index: int) -> tuple[bool, bool, int]:
        other = among[index]
        is_other_part = (other.kind == "entry") != (line.kind == "entry")
        is_other_line = (other.kind, other.text) != (line.kind, line.text)
        return is_other_part, is_other_line, abs(other.nearest - line.nearest)

    return min(own, key=distance, default=0)
