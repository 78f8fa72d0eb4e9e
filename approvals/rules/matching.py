"""A rule, and what it matches."""

import fnmatch
import os
import re
import shlex
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from nucleic.approvals.assessment import Part, PathContext
from nucleic.approvals.rules.patterns import PathPattern, words_allowed, words_resemble
from nucleic.core.limits import RULE_CHARS_MAX
from nucleic.core.risk import ALLOWED_UP_TO, Risk, is_within
from nucleic.store.config.toml_files import Table

Effect = Literal["allow", "ask", "deny"]
Kind = Literal["command", "tool", "read", "edit", "fetch"]
KINDS: tuple[Kind, ...] = get_args(Kind)

Pattern = Annotated[str, Field(min_length=1, max_length=RULE_CHARS_MAX)]

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)


class Rule(Table):
    # With \w, the compiled pattern would take 3 MB.
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{0,32}$")] = ""
    effect: Effect
    command: Pattern | None = None
    tool: Pattern | None = None
    read: Pattern | None = None
    edit: Pattern | None = None
    fetch: Pattern | None = None
    risk: Risk = "execute"  # The highest risk that an allow rule covers.
    repo: str | None = None
    session: str | None = None

    @property
    def kind(self) -> Kind:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def pattern(self) -> str:
        return str(getattr(self, self.kind))

    def applies_to(self, repo: str | None, session: str | None) -> bool:
        in_repo = self.repo is None or _is_same_folder(os.path.expanduser(self.repo), repo)
        return in_repo and self.session in (None, session)

    def touches(self, tool: str, part: Part, path_context: PathContext) -> bool:
        """Whether this deny or ask rule matches the part. It errs on the side of matching."""
        match self.kind:
            case "command":
                spellings = filter(None, (part.words, *part.aliases))
                return any(words_resemble(self.pattern, words) for words in spellings)
            case "read" | "edit":
                paths = part.reads if self.kind == "read" else part.writes
                paths += tuple(given for given, real in part.links if real in paths)
                return any(map(PathPattern(self.pattern, path_context, wide=True).matches, paths))
            case _:
                return self._names(tool, part)

    def lies_under(self, part: Part, path_context: PathContext) -> bool:
        """Whether the part reads or writes a whole folder that holds a file this rule names."""
        folders = {"read": part.read_trees, "edit": part.write_trees}.get(self.kind, ())
        return any(PathPattern(self.pattern, path_context, wide=True).is_under(f) for f in folders)

    def covers(self, tool: str, part: Part, path_context: PathContext) -> bool:
        """Whether this allow rule matches the part. It errs on the side of asking."""
        if part.kind == "unreadable" or not is_within(part.risk, self.risk):
            return False
        if self.kind == "tool":
            # A rule that names a tool says nothing about its input, so input that is known to be
            # risky is not covered.
            is_tame = part.kind == "tool" or is_within(part.risk, ALLOWED_UP_TO["auto"])
            return is_tame and self._names(tool, part)
        if self.kind != part.kind:
            return False
        if self.kind == "command":
            # The rule was meant for the worktree. In another folder the command could do more harm.
            if part.elsewhere and not is_within(part.risk, ALLOWED_UP_TO["auto"]):
                return False
            if part.risk == "destructive" and self._escapes_worktree(part, path_context):
                return False
            extends = is_within(self.risk, ALLOWED_UP_TO["auto"])
            return words_allowed(self.pattern, part, extends=extends)
        if self.kind == "fetch":
            return self._names(tool, part)
        paths = (*part.reads, *part.writes)
        return bool(paths) and all(map(PathPattern(self.pattern, path_context).matches, paths))

    def _escapes_worktree(self, part: Part, path_context: PathContext) -> bool:
        """Whether a wildcard would stand for something beyond the worktree, as in `rm -rf ~`."""
        inside = os.path.realpath(path_context.worktree) + os.sep
        has_wildcard = "*" in self.pattern.replace("[*]", "")
        return has_wildcard and not all(path.startswith(inside) for path in part.writes)

    def _names(self, tool: str, part: Part) -> bool:
        if self.kind == "tool":
            return fnmatch.fnmatchcase(tool, self.pattern)
        hosts = (part.host or "",) if part.kind == "fetch" else part.hosts
        return any(fnmatch.fnmatchcase(_host(h), _host(self.pattern)) for h in hosts)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"a rule needs exactly one of {', '.join(KINDS)}")
        if self.command is not None:
            command_words(self.command)
        return self


def _is_same_folder(named: str, repo: str | None) -> bool:
    """Compares two folders. On macOS one folder has several spellings, even with links resolved."""
    try:
        return repo is not None and (
            os.path.realpath(named) == repo or os.path.samefile(named, repo)
        )
    except OSError:
        return False


def _host(name: str) -> str:
    """Normalises a host name. A non-ASCII name reaches the same host as its Punycode form."""
    try:
        return name.encode("idna").decode().lower().rstrip(".")
    except UnicodeError:
        return name.lower().rstrip(".")


def command_words(pattern: str) -> list[str]:
    """Splits a pattern into words. Raises ValueError if no single command could match it."""
    try:
        words = shlex.split(pattern)
    except ValueError:
        raise ValueError("its quotes are not closed") from None
    if not words:
        raise ValueError("it is empty")
    if re.search(r"[&|;<>\n]", _QUOTED.sub("", pattern)):
        raise ValueError("a rule matches one command, so it cannot hold &&, |, ; or a redirection")
    return words
