"""Whether this home has a cluster. Every `ls` asks, so this imports nothing heavy."""

from pathlib import Path

from nucleic.store.home import Home


def is_up(home: Home) -> bool:
    """True from `nucleic cluster up` until `nucleic cluster down`."""
    return _marker(home).exists()


def mark_up(home: Home) -> None:
    home.create()
    _marker(home).parent.mkdir(0o700, exist_ok=True)
    _marker(home).touch(0o600)


def mark_down(home: Home) -> None:
    _marker(home).unlink(missing_ok=True)


def nodes_folder(home: Home) -> Path:
    """It has a file for each saved node, with the id of the allocation that gave its key."""
    return home.root / "cluster" / "nodes"


def _marker(home: Home) -> Path:
    return home.root / "cluster" / "up"
