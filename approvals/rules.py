"""A rule, and what it matches."""

import fnmatch
import os
import re
import shlex
from collections.abc import Sequence
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from nucleic.approvals.assessment import Ground, Part
from nucleic.core.limits import RULE_CHARS_MAX
from nucleic.core.risk import ALLOWED_UP_TO, Risk, is_within
from nucleic.store.toml_files import Table

Effect = Literal["allow", "ask", "deny"]
Kind = Literal["command", "tool", "read", "edit", "fetch"]
KINDS: tuple[Kind, ...] = get_args(Kind)

Pattern = Annotated[str, Field(min_length=1, max_length=RULE_CHARS_MAX)]

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)


class Rule(Table):
    id: Annotated[str, Field(pattern=r"^[\w-]{0,32}$")] = ""
    effect: Effect
    command: Pattern | None = None
    tool: Pattern | None = None
    read: Pattern | None = None
    edit: Pattern | None = None
    fetch: Pattern | None = None
    risk: Risk = "execute"  # The highest that an allow rule covers.
    repo: str | None = None
    session: str | None = None

    @property
    def kind(self) -> Kind:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def pattern(self) -> str:
        return str(getattr(self, self.kind))

    def applies_to(self, repo: str | None, session: str | None) -> bool:
        in_repo = self.repo is None or os.path.realpath(os.path.expanduser(self.repo)) == repo
        return in_repo and self.session in (None, session)

    def touches(self, tool: str, part: Part, ground: Ground) -> bool:
        """For deny and ask rules, which err on the side of matching."""
        match self.kind:
            case "command":
                spellings = (part.words, *part.aliases) if part.words else ()
                return any(_words_match(self.pattern, words) for words in spellings)
            case "read" | "edit":
                paths = part.reads if self.kind == "read" else part.writes
                pattern = self.pattern.casefold()  # macOS takes .ENV for .env.
                return any(_path_matches(pattern, path, ground, fold=True) for path in paths)
            case _:
                return self._names(tool, part)

    def covers(self, tool: str, part: Part, ground: Ground) -> bool:
        """For allow rules, which err on the side of asking."""
        if part.kind == "unreadable" or not is_within(part.risk, self.risk):
            return False
        if self.kind == "tool":
            # Naming a tool says nothing about what it is given, where that can be read.
            is_tame = part.kind == "tool" or is_within(part.risk, ALLOWED_UP_TO["auto"])
            return is_tame and self._names(tool, part)
        if self.kind != part.kind:
            return False
        if self.kind == "command":
            return _words_match(self.pattern, part.words)
        if self.kind == "fetch":
            return self._names(tool, part)
        paths = (*part.reads, *part.writes)
        return bool(paths) and all(_path_matches(self.pattern, path, ground) for path in paths)

    def _names(self, tool: str, part: Part) -> bool:
        if self.kind == "tool":
            return fnmatch.fnmatchcase(tool, self.pattern)
        host = (part.host or "").lower().rstrip(".")
        is_fetch = part.kind == "fetch" or bool(host)
        return is_fetch and fnmatch.fnmatchcase(host, self.pattern.lower())

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"a rule needs exactly one of {', '.join(KINDS)}")
        if self.command is not None:
            command_words(self.command)
        return self


def command_words(pattern: str) -> list[str]:
    """Raises ValueError for a pattern that no single command could match."""
    try:
        words = shlex.split(pattern)
    except ValueError:
        raise ValueError("its quotes are not closed") from None
    if not words:
        raise ValueError("it is empty")
    if re.search(r"[&|;<>\n]", _QUOTED.sub("", pattern)):
        raise ValueError("a rule matches one command, so it cannot hold &&, |, ; or a redirection")
    return words


def _words_match(pattern: str, words: Sequence[str]) -> bool:
    """A lone `*` stands for any number of words, as does one that ends the pattern."""
    wanted = shlex.split(pattern)
    if wanted[-1].endswith("*"):
        wanted.append("*")
    return len(words) in _matched(wanted, words, any_number="*")


def _path_matches(pattern: str, path: str, ground: Ground, *, fold: bool = False) -> bool:
    """As in .gitignore, a bare name matches at any depth, and a folder covers what is in it."""
    if pattern.startswith("~/"):
        root, pattern = ground.user_home, pattern[2:]
    elif pattern.startswith("/"):
        root, pattern = "/", pattern[1:]
    else:
        root = ground.worktree
        pattern = pattern.removeprefix("./") if "/" in pattern.rstrip("/") else f"**/{pattern}"
        root = "/" if fold and pattern.startswith("**/") else root
    root = os.path.realpath(root).rstrip("/") + "/"
    if fold:
        root, path = root.casefold(), path.casefold()
    if not path.startswith(root):
        return False
    wanted = [name for name in pattern.split("/") if name]
    return bool(_matched(wanted, path.removeprefix(root).split("/"), any_number="**"))


def _matched(globs: Sequence[str], items: Sequence[str], any_number: str) -> set[int]:
    """Each count of leading items that the globs can account for."""
    reached = {0}
    for glob in globs:
        if glob == any_number:
            reached = set(range(min(reached, default=len(items) + 1), len(items) + 1))
        else:
            inside = (at for at in reached if at < len(items))
            reached = {at + 1 for at in inside if fnmatch.fnmatchcase(items[at], glob)}
    return reached
