"""Picks flags out of a command line that the user wrote."""

from collections.abc import Collection, Iterable


def without(args: Iterable[str], bare: Collection[str], valued: Collection[str]) -> list[str]:
    """Returns `args` without the given flags. One in `valued` is removed with its value."""
    kept: list[str] = []
    rest = iter(args)
    for arg in rest:
        name, attached, _ = arg.partition("=")
        if name in valued and not attached:
            next(rest, None)
        elif name not in bare and name not in valued:
            kept.append(arg)
    return kept
