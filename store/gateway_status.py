"""What running gateways say of themselves, and the counts that outlast them.

There is one gateway for the network, and one for each connection over SSH.
"""

import contextlib
import fcntl
import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nucleic.processes.identity import Identity
from nucleic.store.files import replace_file
from nucleic.store.home import Home


@dataclass
class Status:
    settings: dict[str, str | None] | None = None  # The `[sync]` table that it acts on.
    is_listening: bool = False
    is_at_relay: bool = False
    problem: str | None = None
    page_port: int | None = None  # The port of loopback that `nucleic web` asked for.
    page_problem: str | None = None  # Why it does not serve the page there.
    guests: list[tuple[str, int]] = field(default_factory=list)  # A device's id, and its lag.
    pid: int = field(default_factory=os.getpid)

    @property
    def is_open(self) -> bool:
        """By every way that its settings name."""
        wanted = self.settings or {}
        ways = (("listen", self.is_listening), ("relay", self.is_at_relay))
        return all(is_open for way, is_open in ways if wanted.get(way))


def publish(home: Home, status: Status) -> bool:
    try:
        for folder in (home.sync, _own_file(home).parent):
            folder.mkdir(0o700, exist_ok=True)
        if not _own_file(home).exists():
            for path in [path for path in _files(home) if _read(path) is None]:
                path.unlink(missing_ok=True)
        record = {"process": Identity.of(os.getpid()), "status": status}
        replace_file(_own_file(home), json.dumps(record, default=vars).encode(), durable=False)
    except OSError:
        return False
    return True


def withdraw(home: Home) -> None:
    with contextlib.suppress(OSError):
        _own_file(home).unlink()


def current(home: Home) -> list[Status]:
    return [status for path in _files(home) if (status := _read(path)) is not None]


def add_counts(home: Home, more: Mapping[str, int]) -> bool:
    try:
        home.metrics.mkdir(0o700, exist_ok=True)
        with open(os.open(home.metrics / "sync.lock", os.O_RDWR | os.O_CREAT, 0o600)) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            total = json.dumps(counts(home) + Counter(more)).encode()
            replace_file(home.metrics / "sync.json", total, durable=False)
    except OSError:
        return False
    return True


def counts(home: Home) -> Counter[str]:
    try:
        stored = json.loads((home.metrics / "sync.json").read_bytes())
        return Counter({name: int(count) for name, count in stored.items()})
    except (AttributeError, OSError, TypeError, ValueError):
        return Counter()


def _files(home: Home) -> list[Path]:
    return sorted((home.sync / "gateways").glob("*.json"))


def _own_file(home: Home) -> Path:
    return home.sync / "gateways" / f"{os.getpid()}.json"


def _read(path: Path) -> Status | None:
    with contextlib.suppress(KeyError, OSError, TypeError, ValueError):
        record = json.loads(path.read_bytes())
        if Identity(**record["process"]).is_alive():
            return Status(**record["status"])
    return None
