"""Reads members whose absence or wrong type must not cost a turn its ending."""

from typing import Any

from nucleic.core.model import Json

_NUMBER_MAX = 2**53


def text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def amount(value: Any) -> float:
    return value if type(value) in (int, float) and 0 < value < _NUMBER_MAX else 0
