"""One simple command, and what has been found out about it so far."""

import os
import re
from collections.abc import Sequence
from typing import Protocol

from nucleic.approvals.assessment import Part
from nucleic.approvals.shell.places import Access, Places
from nucleic.approvals.shell.words import Word
from nucleic.core.risk import Risk, is_within

_URL = re.compile(r"(?:git\+)?(?:https?|ftps?|wss?|ssh|git)://")
_WHY: dict[Risk, str] = {
    "read_only": "only reads",
    "edit": "writes in the worktree",
    "execute": "runs a program",
    "network": "uses the network",
    "sensitive": "may show credentials",
    "outside": "reaches beyond the worktree",
    "destructive": "can destroy work",
    "unknown": "its effect cannot be read",
}


class Shell(Protocol):
    """What a command can make the shell around it do."""

    places: Places

    def run(self, words: Sequence[Word], cwd: str) -> Risk: ...
    def script(self, source: str, cwd: str) -> None: ...
    def assign(self, name: str, value: Word, cwd: str, *, exported: bool) -> None: ...
    def enter(self, folder: str) -> None: ...


class Call:
    def __init__(self, words: Sequence[Word], cwd: str, shell: Shell) -> None:
        self.words = words
        self.cwd = cwd
        self.shell = shell
        self.places = shell.places
        self.name = os.path.basename(words[0].text).lower()
        self.risk: Risk = "read_only"
        self.why = _WHY["read_only"]
        self.stem: int | None = 1
        self.transparent = False  # It only runs something else, which has parts of its own.
        self.aliases = [(self.name, *(word.text for word in words[1:]))]
        self._reads: dict[str, None] = {}
        self._writes: dict[str, None] = {}

    def raise_to(self, risk: Risk, why: str = "") -> None:
        if not is_within(risk, self.risk):
            self.risk, self.why = risk, why or _WHY[risk]

    def computed(self, word: Word) -> None:
        self.raise_to("unknown", f"{word.text[:40]} could be any flag or path")

    def touch(self, word: Word | str, access: Access) -> None:
        if isinstance(word, Word) and not word.known:
            return self.computed(word)
        text = word if isinstance(word, str) else word.text
        if access != "use":
            return self._touch(text, access)
        if _URL.match(text):
            self.raise_to("network")
        # As in `--config=FILE`, `if=FILE`, `-d @FILE`, `-oFILE`, `-v FILE:/mount` and `file://`.
        pieces = [text, re.sub(r"^-\w", "", text)]
        if not _URL.match(text) and not re.search(r"\s", text):
            pieces += re.split(r"[=@:,<]", text)
        for piece in dict.fromkeys(pieces):
            if piece and not piece.startswith("-") and not _URL.match(piece):
                self._touch(self.places.with_home(piece), access)
        return None

    def _touch(self, path: str, access: Access) -> None:
        if path == "-":
            return
        risk, why, real = self.places.judge(path, self.cwd, access)
        self.raise_to(risk, f"{path[:60]}: {why}")
        if real and access == "write":
            self._writes[real] = None
        elif real and (access != "use" or risk != "read_only" or os.path.lexists(real)):
            self._reads[real] = None

    def move_to(self, folder: Word) -> None:
        self.touch(folder, "use")
        self.cwd = os.path.realpath(os.path.join(self.cwd, folder.text))

    def part(self) -> Part:
        words = tuple(word.shown for word in self.words if word.shown is not None)
        named = tuple(word.text for word in self.words[: self.stem])
        return Part(
            "command",
            self.risk,
            " ".join(word if re.fullmatch(r"\S+", word) else f"'{word}'" for word in words),
            self.why,
            words=words,
            aliases=tuple(alias for alias in dict.fromkeys(self.aliases) if alias != words),
            stem=len(named) if self.stem and named == words[: self.stem] else None,
            reads=tuple(self._reads),
            writes=tuple(self._writes),
        )
