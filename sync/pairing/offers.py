"""What the host keeps of a pairing code until it is used."""

import os
import time
from typing import Self

from pydantic import Field

from nucleic.sync.pairing import keystore
from nucleic.sync.results import Scope
from nucleic.sync.transport.cipher import KEY_BYTES


class Offer(keystore.Stored, frozen=True):
    id: str
    secret: str = Field(pattern=keystore.HEX_KEY, repr=False)
    scope: Scope
    name: str | None
    issued_at: float
    expires_at: float

    @classmethod
    def new(cls, scope: Scope, name: str | None, life_s: float) -> Self:
        id, secret, now = os.urandom(8).hex(), os.urandom(KEY_BYTES).hex(), time.time()
        return cls(
            id=id, secret=secret, scope=scope, name=name, issued_at=now, expires_at=now + life_s
        )

    @property
    def is_open(self) -> bool:
        return self.issued_at <= time.time() < self.expires_at
