"""Stores the single open pairing invitation.

It ends when it is used or expires, or when the process that issued it ends.
"""

import contextlib
import hmac
import os
import time
from pathlib import Path

from pydantic import Field

from nucleic.core.errors import Exit, NucleicError
from nucleic.store.home import Home
from nucleic.store.locks import Lock, holder_of
from nucleic.sync.pairing import keystore
from nucleic.sync.results import Scope
from nucleic.sync.transport.cipher import KEY_BYTES

_LOCK_WAIT_S = 0.2


class Offer(keystore.Stored, frozen=True):
    id: str
    secret: str = Field(pattern=keystore.HEX_KEY, repr=False)
    scope: Scope
    name: str | None
    issued_at: float
    expires_at: float


def issue(home: Home, scope: Scope, name: str | None, life_s: float) -> tuple[Offer, Lock]:
    lock = Lock.acquire(keystore.folder(home) / "invitation.lock", "pair", _LOCK_WAIT_S)
    if lock is None:
        message = "No code was made, because another `nucleic pair` is waiting for its device."
        raise NucleicError("pairing_busy", message, "use that code, or end it", Exit.REFUSED)
    id, secret, now = os.urandom(8).hex(), os.urandom(KEY_BYTES).hex(), time.time()
    offer = Offer(
        id=id, secret=secret, scope=scope, name=name, issued_at=now, expires_at=now + life_s
    )
    try:
        keystore.save(_file(home), offer)
    except OSError:
        lock.release()
        raise
    # Until this is announced, the file may be one that a killed issuer left.
    lock.announce(ready=True)
    return offer, lock


def withdraw(home: Home) -> None:
    keystore.remove(_file(home))


def current(home: Home) -> Offer | None:
    with contextlib.suppress(NucleicError, OSError):
        issuer = holder_of(home.sync / "invitation.lock")
        offer = keystore.read(_file(home), Offer) if issuer is not None and issuer.ready else None
        if offer is not None and offer.issued_at <= time.time() < offer.expires_at:
            return offer
    return None


def open_secret(home: Home) -> bytes | None:
    offer = current(home)
    return None if offer is None else bytes.fromhex(offer.secret)


def redeem(home: Home, secret: bytes) -> Offer | None:
    offer = current(home)
    if offer is None or not hmac.compare_digest(offer.secret, secret.hex()):
        return None
    withdraw(home)
    return offer


def _file(home: Home) -> Path:
    return home.sync / "invitation.json"
