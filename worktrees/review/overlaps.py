"""Tells which lists of changed paths overlap, without comparing every list with every other.

Two lists overlap if a path in one equals, or lies under, a path in the other. That is so exactly
when the keys that one list is filed under meet the keys that the other looks for.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence


def filed_under(paths: Collection[str]) -> set[str]:
    return {*paths, *(f"{folder}/" for path in paths for folder in folders_of(path))}


def looked_for(paths: Collection[str]) -> set[str]:
    return {key for path in paths for key in (path, f"{path}/", *folders_of(path))}


def may_touch(some: Collection[str], others: Collection[str]) -> bool:
    return not filed_under(some).isdisjoint(looked_for(others))


def pairs(lists: Sequence[Collection[str]]) -> set[tuple[int, int]]:
    """Returns the positions of each two lists that overlap, the lower one first."""
    earlier: dict[str, list[int]] = defaultdict(list)
    found: set[tuple[int, int]] = set()
    for position, paths in enumerate(lists):
        others = {other for key in looked_for(paths) for other in earlier.get(key, ())}
        found.update((other, position) for other in others)
        for key in filed_under(paths):
            earlier[key].append(position)
    return found


def folders_of(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
