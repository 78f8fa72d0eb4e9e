"""Where each device wants its pushes, and what it has been told.

Each device has a folder that only subscribing creates, so a late write cannot undo a revocation.
"""

import contextlib
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from nucleic.core.addresses import check_push_endpoint
from nucleic.core.errors import NucleicError
from nucleic.store import push_problems
from nucleic.store.home import Home
from nucleic.sync.pairing import keystore
from nucleic.sync.push import keys
from nucleic.sync.push.messages import Mark

# Only the gateway changes a subscription. Other processes only remove the whole folder.
_CHANGING = threading.RLock()


def _readable_by(read: Callable[[str], object]) -> AfterValidator:
    def check(text: str) -> str:
        read(text)
        return text

    return AfterValidator(check)


class Target(BaseModel, frozen=True):
    """What a device sends to subscribe."""

    endpoint: Annotated[str, AfterValidator(check_push_endpoint), Field(repr=False)]
    p256dh: Annotated[str, _readable_by(keys.public_key)]
    auth: Annotated[str, _readable_by(keys.auth_secret), Field(repr=False)]
    vapid_key: Annotated[str, _readable_by(keys.private_key), Field(repr=False)]


class Subscription(Target, keystore.Stored, frozen=True):
    pass


class Progress(keystore.Stored, frozen=True):
    sessions: dict[str, Mark]


def device_ids(home: Home) -> list[str]:
    return [folder.name for folder in home.push.glob("*")]


def find(home: Home, device_id: str) -> Subscription | None:
    """A damaged subscription counts as none, so the device is asked to subscribe again."""
    with contextlib.suppress(NucleicError, OSError):
        return keystore.read(_subscription_file(home, device_id), Subscription)
    return None


def save(
    home: Home, device_id: str, target: Target, marks_so_far: Callable[[], dict[str, Mark]]
) -> None:
    """A new subscriber starts from `marks_so_far`. One that renews keeps what it is still due."""
    subscription = Subscription(**target.model_dump())
    with _CHANGING:
        if (earlier := find(home, device_id)) == subscription:
            return
        (keystore.folder(home, home.push.name) / device_id).mkdir(0o700, exist_ok=True)
        if earlier is None:
            save_marks(home, device_id, marks_so_far())
        push_problems.record(home, device_id, None)
        keystore.save(_subscription_file(home, device_id), subscription)


def record_outcome(
    home: Home, device_id: str, used: Subscription, problem: str | None, *, is_gone: bool = False
) -> None:
    """Records how a push went, unless the device has replaced that subscription meanwhile."""
    with _CHANGING, contextlib.suppress(OSError):
        if find(home, device_id) == used:
            push_problems.record(home, device_id, problem)
            if is_gone:
                keystore.remove(_subscription_file(home, device_id))


def remove(home: Home, device_id: str) -> None:
    with _CHANGING:
        with contextlib.suppress(FileNotFoundError):
            keystore.remove(_subscription_file(home, device_id))
        shutil.rmtree(home.push / device_id, ignore_errors=True)


def marks(home: Home, device_id: str) -> dict[str, Mark]:
    """If the record is lost, it is better to repeat one merged push than to miss a request."""
    with contextlib.suppress(NucleicError, OSError):
        if (progress := keystore.read(_progress_file(home, device_id), Progress)) is not None:
            return progress.sessions
    return {}


def save_marks(home: Home, device_id: str, marks: dict[str, Mark]) -> None:
    with _CHANGING:  # A file that appears while `remove` is at work would keep the folder there.
        keystore.save(_progress_file(home, device_id), Progress(sessions=marks))


def _subscription_file(home: Home, device_id: str) -> Path:
    return home.push / device_id / "subscription.json"


def _progress_file(home: Home, device_id: str) -> Path:
    return home.push / device_id / "progress.json"
