"""Stores the single open invitation of `pair`, and redeems it or a code of `web`.

The invitation ends when it is used or expires, or when the process that issued it ends.
"""

import contextlib
import hmac
from pathlib import Path

from nucleic.core.errors import Exit, NucleicError
from nucleic.store.home import Home
from nucleic.store.locks import Lock, holder_of
from nucleic.sync.pairing import keystore, page_offers
from nucleic.sync.pairing.offers import Offer
from nucleic.sync.results import Scope

_LOCK_WAIT_S = 0.2


def issue(home: Home, scope: Scope, name: str | None, life_s: float) -> tuple[Offer, Lock]:
    lock = Lock.acquire(keystore.folder(home) / "invitation.lock", "pair", _LOCK_WAIT_S)
    if lock is None:
        message = "No code was made, because another `nucleic pair` is waiting for its device."
        raise NucleicError("pairing_busy", message, "use that code, or end it", Exit.REFUSED)
    offer = Offer.new(scope, name, life_s)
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
        if offer is not None and offer.is_open:
            return offer
    return None


def open_secret(home: Home, path: str) -> bytes | None:
    """The secret for a device that dialled this path.

    That is the one of the offer which the path names, or else of `pair`, or else the newest.
    """
    for_page = page_offers.current(home)
    named = [offer for offer in for_page if page_offers.path_of(offer) == path]
    offer = next(filter(None, [*named, current(home), *for_page]), None)
    return None if offer is None else bytes.fromhex(offer.secret)


def redeem(home: Home, secret: bytes) -> Offer | None:
    if (offer := current(home)) is not None and hmac.compare_digest(offer.secret, secret.hex()):
        withdraw(home)
        return offer
    for offer in page_offers.current(home):
        if hmac.compare_digest(offer.secret, secret.hex()):
            page_offers.withdraw(home, offer)
            return offer
    return None


def _file(home: Home) -> Path:
    return home.sync / "invitation.json"
