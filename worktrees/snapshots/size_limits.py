"""Chooses the files that are too large or too many to copy into the user's repository."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from nucleic.core.limits import (
    CHECKPOINT_FILE_BYTES_MAX,
    CHECKPOINT_NEW_BYTES_MAX,
    CHECKPOINT_NEW_FILES_MAX,
    MIB,
)
from nucleic.core.text.jsonlines import well_formed

_DESCRIBED_MAX = 20


@dataclass(frozen=True)
class LeftOut:
    """Files that stay in the worktree, but that a snapshot does not hold."""

    label: str  # A path, a folder or a pattern.
    reason: str
    paths: tuple[str, ...]
    is_large_file: bool = False

    @classmethod
    def file(cls, path: str, reason: str) -> "LeftOut":
        return cls(path, reason, (path,))


def too_large(sizes: Mapping[str, int]) -> list[LeftOut]:
    reason = f"over {CHECKPOINT_FILE_BYTES_MAX // MIB} MiB"
    return [
        LeftOut(p, reason, (p,), True)
        for p, size in sizes.items()
        if size > CHECKPOINT_FILE_BYTES_MAX
    ]


def too_many(sizes: Mapping[str, int]) -> Iterator[LeftOut]:
    """Leaves out the largest groups of new files, so that a few source files beside them stay."""
    kept = dict(sizes)
    while True:
        if len(kept) > CHECKPOINT_NEW_FILES_MAX:
            label, paths = _largest_group(dict.fromkeys(kept, 1), "", CHECKPOINT_NEW_FILES_MAX)
        elif sum(kept.values()) > CHECKPOINT_NEW_BYTES_MAX:
            label, paths = _largest_group(kept, "", CHECKPOINT_NEW_BYTES_MAX)
        else:
            return
        size = sum(kept.pop(path) for path in paths)
        yield LeftOut(label, f"{len(paths):,} new files, {size / MIB:,.0f} MiB", tuple(paths))


def described(left_out: Sequence[LeftOut]) -> tuple[str, ...]:
    """Returns a short list to show to the user, such as ("dump.sql (over 10 MiB)",)."""
    texts = [well_formed(f"{each.label} ({each.reason})") for each in left_out[:_DESCRIBED_MAX]]
    more = len(left_out) - len(texts)
    return (*texts, f"{more:,} more") if more else tuple(texts)


def _largest_group(weights: Mapping[str, int], folder: str, limit: int) -> tuple[str, list[str]]:
    """Returns the label and paths of the largest group of files.

    A group is a subfolder, or the folder's own files that share an extension.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    for path in weights:
        name, slash, _ = path.removeprefix(folder).partition("/")
        groups[f"{name}/" if slash else f"*{_extension(name)}"].append(path)
    name = max(groups, key=lambda name: sum(map(weights.__getitem__, groups[name])))
    members = {path: weights[path] for path in groups[name]}
    if folder and sum(members.values()) <= limit:
        return folder, list(weights)  # No part of it is over the limit by itself.
    if name.endswith("/") and sum(members.values()) > limit:
        return _largest_group(members, folder + name, limit)
    return folder + name, groups[name]


def _extension(name: str) -> str:
    extension = os.path.splitext(name)[1]
    return extension if extension[1:].isalpha() else ""  # A numeric suffix is not a file type.
