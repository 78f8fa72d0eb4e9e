"""Finds the changes that could make a check pass without making the work right."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

LISTED_MAX = 100

_FOLDER = re.compile(r"(__)?(tests?|specs?|testdata|snapshots|e2e)(__)?|\.ci|\.github", re.I)
_FILE = re.compile(r"(?i:(^|[._-])(tests?|specs?)([._-]|$))|[a-z](Tests?|Spec)\.\w+$|\.snap$")
# These say which tests run, or how.
_RUNNERS = re.compile(
    r"conftest\.py|(GNU)?[Mm]akefile|[Jj]ustfile|package\.json|pyproject\.toml|pytest\.ini"
    r"|setup\.cfg|tox\.ini|noxfile\.py|Rakefile|\.nucleic\.toml"
    r"|(jest|vitest|playwright)\.config\.\w+"
)


def among(changes: Iterable[tuple[str, str]], check: str | None) -> tuple[str, ...]:
    """Takes each changed path with its status, and returns those of tests as "path (status)".

    A file that the check's command names counts as a test too.
    """
    named = {word.removeprefix("./") for word in re.split(r"""[\s'";&|()<>=]+""", check or "")}
    found = [(path, status) for path, status in changes if path in named or _is_test(path)]
    # A new test weakens nothing, so it is the first to be left out of a long list.
    found.sort(key=lambda each: each[1] == "added")
    return tuple(f"{path} ({status})" for path, status in found[:LISTED_MAX])


def _is_test(path: str) -> bool:
    *folders, name = PurePosixPath(path).parts
    return any(map(_FOLDER.fullmatch, folders)) or bool(
        _FILE.search(name) or _RUNNERS.fullmatch(name)
    )
