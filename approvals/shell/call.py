"""One simple command, and what has been found out about it so far."""

import contextlib
import os
import re
from collections.abc import Sequence
from typing import Protocol
from urllib.parse import unquote, urlsplit

from nucleic.approvals.assessment import Part
from nucleic.approvals.path_folding import folded
from nucleic.approvals.shell.parsing.words import SOME_NUMBER, Source, Word, no_value
from nucleic.approvals.shell.paths import CREDENTIALS, Access, Places
from nucleic.core.risk import Risk, is_within

_URL = re.compile(r"(?:git\+)?(?:https?|ftps?|wss?|ssh|git)://")
INFERRED = "its arguments come from a variable or from another command"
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
    def script(self, source: str, cwd: str, arguments: Sequence[Word] = ()) -> None: ...
    def assign(self, name: str, value: Word, cwd: str, *, exported: bool) -> None: ...
    def forget(self, name: str) -> None: ...
    def enter(self, folder: str) -> None: ...


class Call:
    def __init__(
        self, words: Sequence[Word], cwd: str, shell: Shell, stdin: Source = no_value
    ) -> None:
        self.stdin = stdin
        self.words = words
        self.cwd = cwd
        self.shell = shell
        self.places = shell.places
        self.name = os.path.basename(words[0].text).lower()
        self.risk: Risk = "read_only"
        self.why = _WHY["read_only"]
        self.stem: int | None = 1
        self.transparent = False  # True if it only runs another command, which gets its own parts.
        self.aliases = [(self.name, *(word.text for word in words[1:]))]
        self._reads: dict[str, None] = {}
        self._writes: dict[str, None] = {}
        self._deletes: dict[str, None] = {}
        self._moves: dict[str, None] = {}
        self._hosts: dict[str, None] = {}
        self._links: dict[str, str] = {}
        self._trees: dict[Access, list[str]] = {"read": [], "write": []}
        self._started_in = cwd

    def raise_to(self, risk: Risk, why: str = "") -> None:
        if not is_within(risk, self.risk):
            self.risk, self.why = risk, why or _WHY[risk]

    def computed(self, word: Word) -> None:
        self.raise_to("unknown", f"{word.text[:40]} could be any flag or path")

    def touch(self, word: Word | str, access: Access) -> None:
        if isinstance(word, Word) and not word.known:
            return self.computed(word)
        text = word if isinstance(word, str) else word.text
        if isinstance(word, Word) and word.others:
            touched = self._writes if access == "write" else self._reads
            touched.update(dict.fromkeys(self._absolute(path) for path in word.others))
        if access != "use":
            return self._touch(text, access)
        if _URL.match(text):
            self.raise_to("network")
            self.contact(text)
        # As in `--config=FILE`, `if=FILE`, `-d @FILE`, `-oFILE`, `-v FILE:/mount` and `file://`.
        pieces = [text, re.sub(r"^-\w", "", text)]
        if not _URL.match(text):
            pieces += self._paths_within(text)
        for piece in dict.fromkeys(pieces):
            if piece and not piece.startswith("-") and not _URL.match(piece):
                self._touch(self.places.with_home(piece), access)
        return None

    def _paths_within(self, text: str) -> list[str]:
        pieces = [piece.strip("\"'") for piece in re.split(r"[=@:,<;]", text)]
        if "file://" in text:
            pieces += [unquote(piece) for piece in pieces]
        if not re.search(r"\s", text):
            return [
                piece for piece in pieces if not re.search(r"[\"']/", text) or self._is_path(piece)
            ]
        # With blanks in it, the word may be a sentence or code, and so only some pieces are paths.
        starts = re.findall(r"(?:^|[=@:,<])((?:~|\.\.)?/[^=@:,<;]*)", text)
        return starts + [piece for piece in pieces if self._is_path(piece)]

    def _is_path(self, text: str) -> bool:
        self.places.budget.spend()
        if not text.strip("/") or "\n" in text:
            return False
        exists = os.path.lexists(os.path.join(self.cwd, self.places.with_home(text)))
        name = folded(os.path.basename(text))
        return exists or ("/" in text and bool(CREDENTIALS.fullmatch(name)))

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, path))

    def delete(self, word: Word) -> None:
        """Notes that it discards a path. Whether that loses anything is decided after the walk."""
        self.stem = None
        self.raise_to("execute", "deletes only what can be brought back")
        if not word.known:
            return self.computed(word)
        if word.text.startswith("-") and not os.path.lexists(self._absolute(word.text)):
            return None  # BSD's rm takes this option for a file, and finds no such file.
        verdict = self.places.judge(word.text, self.cwd, "write")
        if SOME_NUMBER in word.text:
            self.raise_to("destructive", "which file it deletes is only known when it runs")
        elif verdict.path is None or not is_within(verdict.risk, "network"):
            self.raise_to("destructive", f"{word.text[:60]}: {verdict.why}")
        self.touch(word, "write")
        self.touch_tree(word, "write")
        return self._deletes.update(dict.fromkeys(self._entries(word)))

    def rename(self, word: Word) -> None:
        self._moves.update(dict.fromkeys(self._entries(word)))

    def _entries(self, word: Word) -> list[str]:
        """Returns the path itself, which may be a link, and what it leads to."""
        folder, name = os.path.split(os.path.join(self.cwd, word.text))
        itself = os.path.normpath(os.path.join(os.path.realpath(folder), name))
        return [itself, os.path.realpath(itself), *map(self._absolute, word.others)]

    def _touch(self, path: str, access: Access) -> None:
        if path == "-":
            return
        risk, why, real = self.places.judge(path, self.cwd, access)
        self.raise_to(risk, f"{path[:60]}: {why}")
        if real and real != (given := os.path.normpath(os.path.join(self.cwd, path))):
            self._links[given] = real
        if real and access == "write":
            self._writes[real] = None
        elif real and (access != "use" or risk != "read_only" or os.path.lexists(real)):
            self._reads[real] = None

    def touch_tree(self, folder: Word, access: Access) -> None:
        """Notes, for path rules, that it reads or writes whatever is under a folder."""
        real = os.path.realpath(os.path.join(self.cwd, folder.text))
        if os.path.isdir(real):
            self._trees[access].append(real)

    def contact(self, url: str) -> None:
        with contextlib.suppress(ValueError):
            if host := urlsplit(url if "://" in url else f"//{url}").hostname:
                self._hosts[host] = None

    def _climbing(self) -> tuple[str, ...]:
        found, shown = [], ""
        for word in self.words:
            shown = shown if word.shown is None else word.shown
            if ".." in word.text:
                found.append(shown)
        return tuple(dict.fromkeys(found))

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
            deletes=tuple(self._deletes),
            moves=tuple(self._moves),
            elsewhere=self._started_in != self.places.worktree
            and self.places.judge(".", self._started_in, "use").risk != "read_only",
            climbing=self._climbing(),
            hosts=tuple(self._hosts),
            links=tuple(self._links.items()),
            read_trees=tuple(self._trees["read"]),
            write_trees=tuple(self._trees["write"]),
        )
