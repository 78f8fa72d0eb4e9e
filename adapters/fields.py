"""Reads the members of a native message. All but `string` tolerate a value of the wrong type."""

from typing import Any

from nucleic.core.model import Json

_NUMBER_MAX = 2**53


def text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def objects(value: Any) -> list[Json]:
    return [each for each in items(value) if isinstance(each, dict)]


def string(value: Any) -> str:
    """Checks a value that is kept for later, so that a wrong type fails on its own line."""
    if not isinstance(value, str):
        raise TypeError("expected a string")
    return value


def amount(value: Any) -> float:
    return value if type(value) in (int, float) and 0 < value < _NUMBER_MAX else 0
