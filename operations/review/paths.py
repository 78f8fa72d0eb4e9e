"""Reads the paths that a user names in a session's worktree."""

import os
from collections.abc import Sequence

from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.caller import Caller
from nucleic.worktrees.git import Git
from nucleic.worktrees.review import patches

PATHS_MAX = 200


def inside(worktree: str, path: str) -> str:
    """Returns the path from the top of the worktree, or "." for the top itself."""
    relative = os.path.normpath(path or ".")
    if os.path.isabs(relative) and "\0" not in path:
        roots = (worktree, os.path.realpath(worktree))
        relative = min((os.path.relpath(relative, root) for root in roots), key=len)
    if not path or "\0" in path or relative.split("/")[0] == "..":
        raise NucleicError(
            "bad_path",
            f"{path!r} is not a path in the session's worktree.",
            "give it from the top of the worktree, as in: src/app.py",
            Exit.USAGE,
        )
    return relative


def pathspecs(
    caller: Caller, git: Git, worktree: str, old: str, new: str, paths: Sequence[str]
) -> list[str]:
    """Turns the paths into git's pathspecs, with a notice for each that matches no change.

    A name such as `[id].ts` is taken literally if it matches that way, and otherwise as a glob.
    """
    if isinstance(paths, str) or len(paths) > PATHS_MAX:
        raise NucleicError(
            "bad_path",
            f"A diff takes a list of at most {PATHS_MAX} paths.",
            "name their folders, or put a glob in quotes",
            Exit.USAGE,
        )
    found, unmatched = [], []
    for path in dict.fromkeys(paths):
        relative = inside(worktree, path)
        # The "./" stops git from reading a leading colon as pathspec magic.
        forms = (f":(literal){relative}", f"./{relative}")
        matched = next((form for form in forms if patches.matching(git, old, new, form)), None)
        found.append(matched or forms[0])
        unmatched += [] if matched else [path]
    for path in unmatched:
        caller.notify(f"No changed file matches {path!r}.")
    return found + _other_names(git, old, new, found)


def _other_names(git: Git, old: str, new: str, specs: list[str]) -> list[str]:
    """Returns both names of each renamed file that matches, so that it still shows as renamed."""
    if not specs:
        return []
    matched = {name for c in patches.changes(git, old, new, specs) for name in (c.path, c.old_path)}
    renames = ((c.path, c.old_path) for c in patches.changes(git, old, new) if c.old_path)
    split = (pair for pair in renames if len(matched.intersection(pair)) == 1)
    return [f":(literal){name}" for pair in split for name in pair]
