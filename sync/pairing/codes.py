"""A pairing code as text: the secret, where to find the host, and a checksum against typos."""

import base64
import contextlib
import zlib
from dataclasses import dataclass, field

from nucleic.core.addresses import check_websocket_url
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.sync.transport.cipher import KEY_BYTES

_PREFIX = "nucleic1-"


@dataclass(frozen=True)
class Code:
    secret: bytes = field(repr=False)
    addresses: tuple[str, ...]

    @property
    def text(self) -> str:
        body = self.secret + " ".join(self.addresses).encode()
        return _PREFIX + base64.urlsafe_b64encode(body + _sum(body)).decode().rstrip("=")

    def in_url(self, page_address: str) -> str:
        """A browser never sends the fragment to a server."""
        return f"{page_address}#{self.text}"


def parse(text: str) -> Code:
    """Takes a code, or a URL with a code as its fragment."""
    # A terminal or an email may have broken the code into lines.
    packed = "".join(text.split()).rpartition("#")[2]
    with contextlib.suppress(ValueError):
        data = base64.urlsafe_b64decode(packed.removeprefix(_PREFIX) + "==")
        body = data[:-4]
        if packed.startswith(_PREFIX) and len(body) > KEY_BYTES and data[-4:] == _sum(body):
            addresses = body[KEY_BYTES:].decode().split(" ")
            return Code(body[:KEY_BYTES], tuple(map(check_websocket_url, addresses)))
    raise NucleicError(
        "bad_code",
        "No host was added, because that is neither a whole pairing code nor an ssh:// address.",
        Advice(
            "run `",
            NextCommand("pair"),
            f"` on the host, and copy all of the code that begins with {_PREFIX}",
        ),
        Exit.USAGE,
    )


def _sum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)


def refusal() -> NucleicError:
    return NucleicError(
        "code_refused",
        "The host refused the code: it is wrong, has expired or was used already.",
        Advice("make a new one on the host, and leave that running: ", NextCommand("pair")),
        Exit.REFUSED,
    )
