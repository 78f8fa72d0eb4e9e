"""Stores the codes of `nucleic web`. Several may be open, and each outlasts its command.

The host must choose a secret before it can read a device's handshake. So the address in such a code
ends in the offer's id, and the path that a device dials says which offer it means.
"""

import contextlib
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.store.home import Home
from nucleic.sync.pairing import keystore
from nucleic.sync.pairing.offers import Offer
from nucleic.sync.results import Scope

_FOLDER = "page-codes"


def issue(home: Home, scope: Scope, life_s: float) -> Offer:
    for offer in _stored(home):
        if not offer.is_open:
            withdraw(home, offer)
    offer = Offer.new(scope, None, life_s)
    keystore.save(keystore.folder(home, _FOLDER) / f"{offer.id}.json", offer)
    return offer


def current(home: Home) -> list[Offer]:
    """The open offers, newest first."""
    return sorted((o for o in _stored(home) if o.is_open), key=lambda offer: -offer.issued_at)


def path_of(offer: Offer) -> str:
    return f"/{offer.id}"


def redirect_file(home: Home, offer: Offer) -> Path:
    """A private file that may hold the code for a browser. It is removed with the offer."""
    return home.sync / _FOLDER / f"{offer.id}.html"


def withdraw(home: Home, offer: Offer) -> None:
    redirect_file(home, offer).unlink(missing_ok=True)
    keystore.remove(home.sync / _FOLDER / f"{offer.id}.json")


def withdraw_all(home: Home) -> None:
    for offer in _stored(home):
        withdraw(home, offer)


def _stored(home: Home) -> list[Offer]:
    found = []
    for path in (home.sync / _FOLDER).glob("*.json"):
        with contextlib.suppress(NucleicError, OSError):
            found.append(keystore.read(path, Offer))
    return list(filter(None, found))
