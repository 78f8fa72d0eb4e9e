"""Compares the version numbers of agents."""

import re

_NUMBERS = re.compile(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})")


def is_older(version: str | None, other: str | None) -> bool | None:
    """Whether `version` is older than `other`, or None if either cannot be read.

    A suffix such as `-beta.1` is ignored.
    """
    first, second = _NUMBERS.search(version or ""), _NUMBERS.search(other or "")
    if first is None or second is None:
        return None
    return [*map(int, first.groups())] < [*map(int, second.groups())]
