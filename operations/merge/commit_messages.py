"""Writes a commit message from a prompt, or from several commits' messages. It does no I/O."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from nucleic.core.text.display import cut

_COLUMNS = 72
_SUBJECT_CHARS_MIN = 20
_WRAPPED_LINE_CHARS_MIN = 50
_BODY_LINES_MAX = 40
_BODY_CHARS_MAX = 2000
_COMMITS_LISTED_MAX = 100

_MARKER = re.compile(r"\s*(#+|[-*+>•]( \[[ xX]\])?|\d+[.)])\s+")
_FENCE = re.compile(r"\s*(```|~~~)")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<!\.)[.!?]\s+|[。！？]")
_CLAUSE_END = re.compile(r"[:;,]\s+|\s[-–—]\s|[，；：]")
_ASSENT = "yes|no|ok|okay|please|thanks|thank you|continue|go on|go ahead|do it|try again"
_SAYS_NO_TASK = re.compile(rf"/[\w:-]+|(({_ASSENT})\W*)+", re.IGNORECASE)
_SAYS_NO_CHANGE = re.compile(r"(fixup|squash|amend)! .*|wip\W*", re.IGNORECASE)
_TRAILER = re.compile(r"([A-Za-z]+(-[A-Za-z]+)+|Fixes|Closes|Refs|BREAKING CHANGE): \S.*")


def names_a_task(prompt: str) -> bool:
    """Whether the prompt describes work. A bare slash command or "go ahead" does not."""
    has_words = any(map(_can_be_subject, prompt.split("\n")))
    return has_words and not _SAYS_NO_TASK.fullmatch(prompt.strip())


def of_prompt(prompt: str) -> str:
    """Turns a prompt into a commit message: its opening is the subject, and the rest the body."""
    lines = prompt.strip().split("\n")
    first = _opening_line(lines)
    before, opening, after = lines[:first], lines[first], lines[first + 1 :]
    while after and _is_wrapped(opening, after[0]):
        opening += " " + after.pop(0)
    if marker := _MARKER.match(opening):
        opening = opening[marker.end() :]
    subject, rest = _split_subject(" ".join(opening.split()))
    body = "\n".join(_wrapped([*before, *filter(None, [rest]), *after]))
    return paragraphs(subject, _shortened(body.strip("\n")))


def of_commits(messages: Sequence[str]) -> str:
    """Combines several commit messages into one.

    The first message leads, the others are listed, and each trailer appears once, at the end.
    """
    if len(set(messages)) == 1:
        return messages[0]
    bodies: dict[str, str] = {}  # Keyed by subject.
    trailers: list[str] = []
    for message in messages:
        subject, body, its_trailers = _parts(message)
        bodies[subject] = bodies.get(subject) or body
        trailers += its_trailers
    first, *others = [s for s in bodies if not _SAYS_NO_CHANGE.fullmatch(s)] or list(bodies)[:1]
    listed = [
        f"- {subject}\n{textwrap.indent(bodies[subject], '  ')}".rstrip()
        for subject in others[:_COMMITS_LISTED_MAX]
    ]
    if len(others) > len(listed):
        listed.append(f"- And {len(others) - len(listed):,} more commits")
    return paragraphs(first, bodies[first], "\n".join(listed), "\n".join(dict.fromkeys(trailers)))


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _can_be_subject(line: str) -> bool:
    return any(map(str.isalnum, line)) and not _FENCE.match(line)


def _opening_line(lines: Sequence[str]) -> int:
    """Returns the index of the first line of prose. A prompt may begin with pasted output."""
    usable = [number for number, line in enumerate(lines) if _can_be_subject(line)]
    is_code = list(_code_marks(lines))
    return next((number for number in usable if not is_code[number]), usable[0])


def _code_marks(lines: Sequence[str]) -> Iterator[bool]:
    is_fenced = False
    for line in lines:
        is_fence = bool(_FENCE.match(line))
        is_fenced ^= is_fence
        yield is_fenced or is_fence or line.startswith(("    ", "\t"))


def _is_wrapped(line: str, following: str) -> bool:
    """Whether an editor wrapped the line in the middle of a sentence."""
    is_open = len(line) >= _WRAPPED_LINE_CHARS_MIN and not line.rstrip().endswith(tuple(".:!?"))
    return is_open and following[:1].islower()


def _split_subject(text: str) -> tuple[str, str]:
    """Splits text into a subject and the rest.

    It splits after the first sentence if that fits, else after a clause, else between two words.
    """
    ends = (end for end in _SENTENCE_END.finditer(text) if end.start() >= _SUBJECT_CHARS_MIN // 2)
    if (end := next(ends, None)) and end.start() < _COLUMNS:
        return _unpunctuated(text[: end.end()].rstrip()), text[end.end() :]
    if len(_unpunctuated(text)) <= _COLUMNS:
        return _unpunctuated(text), ""
    if clauses := list(_CLAUSE_END.finditer(text, _SUBJECT_CHARS_MIN, _COLUMNS)):
        return text[: clauses[-1].start()], text[clauses[-1].end() :]
    space = text.rfind(" ", _SUBJECT_CHARS_MIN, _COLUMNS)
    at = space if space > 0 else _COLUMNS - 1
    return f"{text[:at]}…", f"…{text[at:].lstrip()}"


def _unpunctuated(subject: str) -> str:
    return re.sub(r"(?<![\s.])[.:。：]$", "", subject)


def _wrapped(lines: Sequence[str]) -> Iterator[str]:
    for line, is_code in zip(lines, _code_marks(lines), strict=True):
        if is_code or len(line) <= _COLUMNS:
            yield line.rstrip()
            continue
        indent = " " * marker.end() if (marker := _MARKER.match(line)) else ""
        yield from textwrap.wrap(
            line, _COLUMNS, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        )


def _shortened(body: str) -> str:
    """Cuts a long body, as a pasted log or specification does not belong in a commit message."""
    lines = body.split("\n")
    if len(lines) > _BODY_LINES_MAX:
        body = "\n".join([*lines[:_BODY_LINES_MAX], "…"])
    return cut(body, _BODY_CHARS_MAX)


def _parts(message: str) -> tuple[str, str, list[str]]:
    subject, _, body = message.partition("\n")
    before, _, last = body.strip("\n").rpartition("\n\n")
    if last and all(map(_TRAILER.fullmatch, last.split("\n"))):
        return subject, before, last.split("\n")
    return subject, body.strip("\n"), []
