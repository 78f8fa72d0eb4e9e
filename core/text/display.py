"""Keeps users' and agents' text as text."""

import re

# Whole escape sequences go first, so that their parameters do not show as debris.
_ESCAPES = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]"
)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without anything that a terminal would act on, except LF and tab."""
    return _CONTROLS.sub("", _ESCAPES.sub("", text))


def revealed(text: str) -> str:
    """The text with every hidden character spelled out, for showing what will be approved."""
    return "".join(
        char if char.isprintable() or char in "\n\t" else char.encode("unicode_escape").decode()
        for char in text
    )


def cut(text: str, chars_max: int) -> str:
    """At most `chars_max` characters, the last of which marks a cut."""
    return text if len(text) <= chars_max else text[: chars_max - 1] + "…"


def one_line(text: str, chars_max: int = 200) -> str:
    return cut(" ".join(text[: chars_max * 8].split()), chars_max)


def counted(number: int, singular: str, plural: str | None = None) -> str:
    """Gives "1 file" or "2 files". Name the plural where it does more than add an s."""
    return f"{number:,} {singular if number == 1 else plural or f'{singular}s'}"
