"""The shape of a recording: what is left without ids, times, text, counts and order."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from nucleic.adapters.base import Report
from nucleic.core.transcript.events import Notice, Raw, TurnFinished
from tests.recording import fixture

# A place is a kind of message and then the steps down to a member. A shape gives each its types.
Place = tuple[str, ...]
Shape = dict[Place, set[str]]

# The members whose value says what an object is, and so is shape and not text.
_TAGS = ("type", "subtype", "method", "sessionUpdate")
_TAG_VALUE = re.compile(r"[\w/.$-]{1,60}")
# Any other key is data: a path, an id or a question.
_MEMBER_NAME = re.compile(r"(?!.*\d{3})(?!(?:id|[a-z]+_)\d+$)[A-Za-z_$][\w$]*")
_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    type(None): "null",
}
_RAW = "unknown to the adapter:"


def of(agent: str, rows: list[dict]) -> Shape:
    """Of the agent's messages, and of what today's adapter makes of them."""
    shape: Shape = defaultdict(set)
    methods = {}  # A JSON-RPC reply is known only by the request that it answers.
    for row in rows:
        if "method" in row.get("in", {}) and "id" in row["in"]:
            methods[row["in"]["id"]] = row["in"]["method"]
        elif "out" in row:
            _walk(row["out"], (f"message {_kind(row['out'], methods)}",), shape)
        elif "exit" in row:
            shape[(f"exit code {row['exit']}",)] = set()
    for report in fixture.play(agent, rows).reports:
        shape[(_report_kind(report),)] = set()
    return dict(shape)


def merged(shapes: Iterable[Shape]) -> Shape:
    whole: Shape = defaultdict(set)
    for shape in shapes:
        for place, types in shape.items():
            whole[place] |= types
    return dict(whole)


@cache
def committed(agent: str) -> dict[str, Shape]:
    """By scenario. Where several versions are kept, the newest one's."""
    folders = sorted(fixture.folders(agent), key=lambda folder: _numbers(folder.parent.name))
    return {folder.name: of(agent, fixture.read_rows(folder)) for folder in folders}


def unknown(shape: Shape) -> list[str]:
    return sorted(place[0] for place in shape if place[0].startswith(_RAW))


def appeared(old: Shape, new: Shape) -> list[str]:
    return [f"new: {_name(place)}" for place in _only_in(new, old)]


def vanished(old: Shape, new: Shape) -> list[str]:
    return [f"gone: {_name(place)}" for place in _only_in(old, new)]


def retyped(old: Shape, new: Shape) -> list[str]:
    return [
        f"changed: {_name(place)} was {_either(old[place])}, is {_either(new[place])}"
        for place in sorted(old.keys() & new.keys())
        if new[place] - old[place]
    ]


def differences(old: Shape, new: Shape) -> list[str]:
    return unknown(new) + appeared(old, new) + vanished(old, new) + retyped(old, new)


def _only_in(one: Shape, other: Shape) -> list[Place]:
    """The outermost places alone: what is inside them goes without saying."""
    return [
        place
        for place in sorted(one.keys() - other.keys())
        if (not place[0].startswith(_RAW) if len(place) == 1 else _has_room(one, other, place))
    ]


def _has_room(one: Shape, other: Shape, place: Place) -> bool:
    """False where the parent is missing too, or is of another type, which `retyped` tells."""
    parent = place[:-1]
    return bool(one[parent] & other.get(parent, set()) & {"object", "array"})


def _walk(value, place: Place, shape: Shape) -> None:
    shape[place].add(_TYPES[type(value)])
    if isinstance(value, list):
        for item in value:
            _walk(item, (*place, "[]"), shape)
    elif isinstance(value, dict):
        if len(place) > 1 and (tag := _tag(value)):
            place = (*place, f"<{tag}>")
            shape[place].add("object")
        for key, item in value.items():
            _walk(item, (*place, f".{key}" if _MEMBER_NAME.fullmatch(key) else ".*"), shape)


def _tag(value: dict) -> str:
    tags = (value.get(name) for name in _TAGS)
    return "/".join(tag for tag in tags if isinstance(tag, str) and _TAG_VALUE.fullmatch(tag))


def _kind(message, methods: dict) -> str:
    if not isinstance(message, dict):
        return "that is no object"
    if tag := _tag(message):
        return f"<{tag}>"
    request = message.get("id")
    method = methods.get(request) if isinstance(request, int | str) else None
    return f"<reply to {method}>" if method else "<untagged>"


def _report_kind(report: Report) -> str:
    match report:
        case Raw():
            return f"{_RAW} {report.shape}"
        case TurnFinished(outcome=detail) | Notice(code=detail):
            return f"report {report.kind} ({detail})"
    return f"report {getattr(report, 'kind', type(report).__name__)}"


def _name(place: Place) -> str:
    return "".join(place)


def _either(types: set[str]) -> str:
    return " or ".join(sorted(types))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
