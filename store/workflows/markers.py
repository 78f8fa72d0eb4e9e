"""An empty file for each workflow that may have something to do.

The supervisor keeps the engine running while there is any. Whoever gives a workflow something to do
makes its marker afterwards. The engine deletes a marker before its last look, so no work is missed.
"""

import os
from pathlib import Path

from nucleic.store.home import SESSION_ID, Home


def wake(home: Home, workflow: str) -> bool:
    """Returns whether the marker could be made."""
    try:
        home.workflows.mkdir(0o700, exist_ok=True)
        _folder(home).mkdir(0o700, exist_ok=True)
        (_folder(home) / os.path.basename(workflow)).touch(0o600)
    except OSError:
        return False
    return True


def remove(home: Home, workflow: str) -> None:
    (_folder(home) / workflow).unlink(missing_ok=True)


def awake(home: Home) -> set[str]:
    try:
        return set(filter(SESSION_ID.fullmatch, os.listdir(_folder(home))))
    except OSError:
        return set()


def _folder(home: Home) -> Path:
    return home.workflows / "awake"
