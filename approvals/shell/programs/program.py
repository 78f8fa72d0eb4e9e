"""A row of the table of programs, and how a command's arguments are read against it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from nucleic.approvals.shell.bounds import Unreadable
from nucleic.approvals.shell.call import Call
from nucleic.approvals.shell.parsing.words import Word
from nucleic.approvals.shell.paths import Access
from nucleic.core.risk import Risk


@dataclass
class Arguments:
    options: list[tuple[str, Word | None]] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)

    def has(self, names: str) -> bool:
        return any(is_among(option, names) for option, _ in self.options)

    def values(self, names: str) -> list[Word]:
        return [value for option, value in self.options if value and is_among(option, names)]


Handler = Callable[[Call, Sequence[Word]], None]


@dataclass(frozen=True)
class Program:
    """Describes a program's arguments. Each list of options is one string, split at spaces."""

    risk: Risk = "read_only"
    operands: Access | Literal["text"] = "read"
    text: str = ""  # Options whose value is no path.
    reads: str = ""  # Options whose value is a file that it reads.
    writes: str = ""  # Options whose value is a file that it writes.
    flags: Mapping[Risk, str] = field(default_factory=dict)  # Options that raise the risk.
    # A further check, for what the other fields cannot express.
    then: Callable[[Call, Arguments], None] | None = None
    sub: Mapping[str, Handler] = field(default_factory=dict)  # Subcommands, by name.
    stem: int | None = 0  # How many more words name what it does. None: no wildcard is safe.
    # macOS has a BSD version of it, to which everything after the first operand is an operand.
    bsd: bool = False

    def __call__(self, call: Call, words: Sequence[Word]) -> None:
        if words and words[0].text in self.sub:
            call.stem = len(call.words) - len(words) + 1
            return self.sub[words[0].text](call, words[1:])
        call.raise_to(self.risk)
        self._set_stem(call, words)
        found = self.read(call, words)
        self._apply(call, found)
        if self.bsd and (in_order := self.read(call, words, leading=True)) != found:
            self._apply(call, in_order)
        return None

    def _apply(self, call: Call, found: Arguments) -> None:
        if self.operands != "text":
            for operand in found.operands:
                call.touch(operand, self.operands)
        return self.then(call, found) if self.then else None

    def _set_stem(self, call: Call, words: Sequence[Word]) -> None:
        more = self.stem or (1 if self.sub else 0)
        named = [word for word in words[:more] if not word.text.startswith("-")]
        is_safe = self.stem is not None and call.stem is not None and len(named) == more
        call.stem = len(call.words) - len(words) + more if is_safe else None

    def read(self, call: Call, words: Sequence[Word], *, leading: bool = False) -> Arguments:
        """Parses the arguments as getopt would.

        With `leading`, options end at the first operand.
        """
        found, rest = Arguments(), list(reversed(words))
        while rest:
            word = rest.pop()
            if word.known and word.text.startswith("-") and word.text not in ("-", "--"):
                found.options += self._options(word.text, rest)
                continue
            if not word.known and not leading:
                call.computed(word)
            if word.text != "--":
                found.operands.append(word)
            if leading or word.text == "--":
                found.operands += reversed(rest)
                for unseen in (each for each in rest if not each.known and not leading):
                    call.computed(unseen)
                break
        for option, value in found.options:
            self._classify_option(call, option, value)
        if not leading:
            self._check_hidden_options(call, words, found)
        return found

    def _options(self, text: str, rest: list[Word]) -> list[tuple[str, Word | None]]:
        if text.startswith("--"):
            name, equals, value = text.partition("=")
            if equals:
                return [(name, Word.of(value))]
            takes = name in self.text.split() or is_among(name, f"{self.reads} {self.writes}")
            return [(name, rest.pop() if takes and rest else None)]
        valued = f"{self.text} {self.reads} {self.writes}".split()
        options: list[tuple[str, Word | None]] = []
        for at, letter in enumerate(text[1:65], 2):
            if f"-{letter}" in valued:
                given = Word.of(text[at:]) if text[at:] else rest.pop() if rest else None
                return [*options, (f"-{letter}", given)]
            options.append((f"-{letter}", None))
        if len(text) > 65:
            raise Unreadable("it has too many flags in one word")
        return [*options, ("-", Word.of(text[2:]))] if self.operands == "use" else options

    def _classify_option(self, call: Call, option: str, value: Word | None) -> None:
        for risk, names in self.flags.items():
            if is_among(option, names):
                call.raise_to(risk, f"because of {option}")
        if value is None:
            return
        if option in self.text.split():
            if not value.single:
                call.computed(value)
        elif is_among(option, self.writes):
            call.touch(value, "write")
        elif self.operands == "use":
            call.touch(value, "use")
        else:
            call.touch(value, "read")

    def _check_hidden_options(self, call: Call, words: Sequence[Word], found: Arguments) -> None:
        """Raises the risk to unknown if an operand or a value looks like a risky option.

        An option that the table omits may consume a `--` or an `-e`, and what follows is then an
        option.
        """
        risky = " ".join([*self.flags.values(), self.writes, self.reads])
        given = set(map(id, words))
        for word in [*found.operands, *(value for _, value in found.options if value)]:
            name = word.text.partition("=")[0]
            # A sentence is no flag, but `-o/a folder/file` may be one.
            if id(word) not in given or not name.startswith("-") or " " in name.partition("/")[0]:
                continue
            names = [name] if name.startswith("--") else [f"-{letter}" for letter in name[1:]]
            if any(is_among(each, risky) for each in names):
                call.raise_to("unknown", f"{name} may be a flag")


def is_among(option: str, names: str) -> bool:
    """Whether the option is one of `names`.

    A prefix of a long option counts, as most programs accept one, unless the name ends in `!`.
    """
    if option.startswith("--") and len(option) > 2:
        return any(
            name[:-1] == option if name.endswith("!") else name.startswith(option)
            for name in names.split()
        )
    return option in names.split()


def rows(names: str, handler: Handler) -> dict[str, Handler]:
    return dict.fromkeys(names.split(), handler)


def prints(call: Call, words: Sequence[Word]) -> None:
    """The handler for a program that only prints, whatever its arguments."""
