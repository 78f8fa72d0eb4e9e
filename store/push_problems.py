"""Why the last push to each device failed. The gateway writes this, and `doctor` reads it."""

import contextlib
from pathlib import Path

from nucleic.store.files import replace_file
from nucleic.store.home import Home


def of(home: Home, device_id: str) -> str | None:
    try:
        return _file(home, device_id).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None


def by_device(home: Home) -> dict[str, str]:
    ids = sorted(folder.name for folder in home.push.glob("*"))
    return {id: problem for id in ids if (problem := of(home, id))}


def record(home: Home, device_id: str, problem: str | None) -> None:
    """Saves a problem, or clears it. A device that has been revoked has no folder to save it in."""
    with contextlib.suppress(OSError):
        if problem is None:
            _file(home, device_id).unlink()
        else:
            replace_file(_file(home, device_id), problem.encode(), durable=False)


def _file(home: Home, device_id: str) -> Path:
    return home.push / device_id / "problem.txt"
