"""The devices that a host has paired with. Each is one file, so revoking is one removal."""

import contextlib
import hashlib
import itertools
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import Field

from nucleic.core.errors import NucleicError
from nucleic.core.transcript.records import timestamp
from nucleic.store import gateway_status, push_problems
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.sync.pairing import keystore
from nucleic.sync.push import subscriptions
from nucleic.sync.results import Device, Scope

SSH = "ssh"  # The id and name of any device that connects over SSH.


class Paired(keystore.Stored, frozen=True):
    key: str = Field(pattern=keystore.HEX_KEY)
    name: str = Field(pattern=f"^{keystore.NAME}$")
    scope: Scope
    paired_at: str
    invitation: str

    @property
    def id(self) -> str:
        return id_of(bytes.fromhex(self.key))


def id_of(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()[:12]


def find(home: Home, key: bytes) -> Paired | None:
    device = with_id(home, id_of(key))
    return device if device is not None and device.key == key.hex() else None


def is_revoked(home: Home, device_id: str) -> bool:
    return not _file(home, device_id).exists()


def with_id(home: Home, device_id: str) -> Paired | None:
    with contextlib.suppress(NucleicError, OSError):  # An unreadable file lets nobody in.
        return keystore.read(_file(home, device_id), Paired)
    return None


def everyone(home: Home, on_damage: Callable[[str], None] = lambda _: None) -> list[Paired]:
    found = []
    for path in (home.sync / "devices").glob("*.json"):
        try:
            found.append(keystore.read(path, Paired))
        except NucleicError as error:
            on_damage(error.message)
    return sorted(filter(None, found), key=lambda device: device.paired_at)


def add(home: Home, key: bytes, wished_name: str, scope: Scope, invitation: str) -> Paired:
    """Saves a newly paired device. Its name is made plain and unique, as the ledger uses it."""
    stem = re.sub(r"[^A-Za-z0-9_.-]+", "-", wished_name).strip("_.-")[:28] or "device"
    taken = {SSH, *(device.name for device in everyone(home) if device.key != key.hex())}
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    name, now = next(name for name in names if name not in taken), timestamp(time.time())
    device = Paired(key=key.hex(), name=name, scope=scope, paired_at=now, invitation=invitation)
    subscriptions.remove(home, device.id)  # An earlier pairing of this key may have left one.
    keystore.save(keystore.folder(home, "devices") / f"{device.id}.json", device)
    return device


def remove(home: Home, device: Paired) -> None:
    keystore.remove(_file(home, device.id))
    subscriptions.remove(home, device.id)


def note_seen(home: Home, device_id: str) -> None:
    """Records when a device was last seen, as its file's modification time.

    Rewriting the file could bring a revoked device back.
    """
    with contextlib.suppress(OSError):
        os.utime(_file(home, device_id))


def described(home: Home, device: Paired) -> Device:
    lags = [
        lag for each in gateway_status.current(home) for id, lag in each.guests if id == device.id
    ]
    seen = device.paired_at
    with contextlib.suppress(OSError):
        seen = max(seen, timestamp(time.time() if lags else _file(home, device.id).stat().st_mtime))
    return Device(
        id=device.id,
        name=device.name,
        scope=device.scope,
        paired_at=device.paired_at,
        last_seen=seen,
        connections=len(lags),
        lag_events=max(lags, default=None),
        gets_pushes=subscriptions.find(home, device.id) is not None and LiveConfig(home)().web.push,
        push_problem=push_problems.of(home, device.id),
    )


def _file(home: Home, device_id: str) -> Path:
    return home.sync / "devices" / f"{device_id}.json"
