"""Reads the user's arguments for `gh pr create`, since some of them change what `pr` must do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text.decoding import decode_text
from nucleic.operations.merge.commit_messages import paragraphs

_SHORT_WITH_VALUE = {
    "a": "assignee",
    "B": "base",
    "b": "body",
    "F": "body-file",
    "H": "head",
    "l": "label",
    "m": "milestone",
    "p": "project",
    "r": "reviewer",
    "R": "repo",
    "T": "template",
    "t": "title",
}
_SHORT = _SHORT_WITH_VALUE | {"d": "draft", "e": "editor", "f": "fill", "h": "help", "w": "web"}
_TAKES_VALUE = {*_SHORT_WITH_VALUE.values(), "attach", "recover"}
_FALSE = ("0", "f", "false")
_TEMPLATE_FOLDERS = (".github", ".", "docs")


@dataclass(frozen=True)
class _Flag:
    name: str  # The flag's long name. It is empty for an argument that is not a flag.
    value: str | None
    words: list[str]


class GhArguments:
    def __init__(self, words: Sequence[str]) -> None:
        """Parses the arguments, and refuses those that cannot work because gh gets no terminal."""
        self._flags = list(_flags(words))
        if self.is_on("help"):
            raise _usage("--help opens no pull request", "read it with: gh pr create --help")
        if self.is_on("editor") or self.value("body-file") == "-":
            raise _usage(
                "gh gets no terminal and no input here",
                "give the text with -m, or with -- --body-file FILE; or write it with -- --web",
            )
        if self.value("template") and self._has_body:
            raise _usage("--template and --body both set the body", "give only one of them")

    def value(self, name: str) -> str | None:
        return next((flag.value for flag in reversed(self._flags) if flag.name == name), None)

    def is_on(self, name: str) -> bool:
        given = [flag.value or "true" for flag in self._flags if flag.name == name]
        return bool(given) and given[-1].lower() not in _FALSE

    def has_only(self, name: str) -> bool:
        return all(flag.name == name for flag in self._flags)

    def with_body_inline(self, repo: str) -> "GhArguments":
        """Returns the arguments with `--body` for `--body-file`, so that it can be added to."""
        if (file := self.value("body-file")) is None:
            return self
        try:
            body = decode_text(Path(repo, file).read_bytes())
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise _usage(f"{file} cannot be read: {cause}", "correct --body-file") from None
        kept = (word for flag in self._flags if flag.name != "body-file" for word in flag.words)
        return GhArguments([*kept, "--body", body])

    def template_text(self, repo: str) -> str | None:
        """Reads the `--template` file, as gh itself applies one only in a browser or an editor."""
        if not (name := self.value("template")) or self.is_on("web"):
            return None
        for file in (Path(repo, name), *_templates_named(Path(repo), name)):
            if file.is_file():
                return file.read_text(encoding="utf-8", errors="replace")
        raise _usage(
            f"{repo} has no pull request template {name!r}",
            "give its path from the top of the repository, or its name in "
            ".github/PULL_REQUEST_TEMPLATE",
        )

    def with_texts(
        self, message: str, template: str | None, ending: str | None = None
    ) -> list[str]:
        """Returns the arguments with a title and a body added where they are missing.

        Without a terminal gh needs both, unless a `--fill` option is given. `ending` is added to
        the body, whoever wrote that.
        """
        title, _, body = message.partition("\n")
        fills = any(map(self.is_on, ("fill", "fill-first", "fill-verbose")))
        texts = [] if fills or self.value("title") is not None else ["--title", title]
        replaced = None
        if template is not None:
            texts += ["--body", paragraphs(body.strip(), template.strip(), ending or "")]
            replaced = "template"
        elif ending and not self.value("template"):
            own = self.value("body")
            texts += ["--body", paragraphs((body if own is None else own).strip(), ending)]
            replaced = "body"
        elif not (fills or self._has_body or self.value("template")):
            texts += ["--body", body.strip()]
        kept = (flag for flag in self._flags if flag.name != replaced)
        return [*texts, *(word for flag in kept for word in flag.words)]

    @property
    def _has_body(self) -> bool:
        return self.value("body") is not None or self.value("body-file") is not None


def _flags(words: Sequence[str]) -> Iterator[_Flag]:
    remaining = iter(words)

    def flag(name: str, spelling: str, attached: str | None, as_typed: str) -> _Flag:
        if name in _TAKES_VALUE and attached is None:
            if (value := next(remaining, None)) is None:
                raise _usage(f"{spelling} needs a value", "see: gh pr create --help")
            return _Flag(name, value, [as_typed, value])
        return _Flag(name, attached, [as_typed])

    for word in remaining:
        if word.startswith("--"):
            spelling, equals, value = word.partition("=")
            yield flag(spelling[2:], spelling, value if equals else None, word)
        elif word.startswith("-") and word != "-":
            for end, letter in enumerate(word[1:], 2):  # Short flags may be joined, as in -dw.
                name, rest = _SHORT.get(letter, ""), word[end:]
                if name in _TAKES_VALUE or not name or rest.startswith("="):
                    attached = rest.removeprefix("=") if rest else None
                    yield flag(name, f"-{letter}", attached, f"-{letter}{rest}")
                    break
                yield _Flag(name, None, [f"-{letter}"])
        else:
            yield _Flag("", None, [word])


def _templates_named(repo: Path, name: str) -> Iterator[Path]:
    """Finds templates where GitHub looks for them: in three folders, ignoring case."""
    for folder in _TEMPLATE_FOLDERS:
        for entry in sorted((repo / folder).glob("*")):
            if entry.name.lower().replace("-", "_").startswith("pull_request_template"):
                files = sorted(entry.iterdir()) if entry.is_dir() else [entry]
                yield from (f for f in files if name.lower() in (f.name.lower(), f.stem.lower()))


def _usage(cause: str, fix: str) -> NucleicError:
    return NucleicError("usage", f"Nothing was pushed, because {cause}.", fix, Exit.USAGE)
