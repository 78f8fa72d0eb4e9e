"""The Noise handshakes for pairing and for reconnecting, and the encrypted wire they set up.

The first frame is one byte that names the handshake, then its first message. No handshake message
carries a payload, so replaying one achieves nothing.
"""

from collections.abc import Callable

from nucleic.sync.transport.cipher import PAIRING, RETURNING, Cipher
from nucleic.sync.transport.wires import Closed, Garbled, Hint, Wire

PROLOGUE = b"nucleic/1"

_PAIR, _RETURN = b"P", b"R"


class SecureWire:
    def __init__(self, wire: Wire, cipher: Cipher, secret: bytes | None) -> None:
        self._wire, self._cipher = wire, cipher
        self.peer = cipher.peer
        self.secret = secret  # The pairing secret, if the wire was opened with one.

    async def send(self, frame: bytes) -> None:
        await self._wire.send(self._cipher.write(frame))

    async def receive(self) -> bytes:
        return self._cipher.read(await self._wire.receive())

    async def hang_up(self, hint: Hint = Hint.NONE) -> None:
        await self._wire.hang_up(hint)

    def cut(self) -> None:
        self._wire.cut()


async def pair(wire: Wire, key: bytes, secret: bytes) -> SecureWire:
    cipher = Cipher.begin(PAIRING, PROLOGUE, key, is_initiator=True, secret=secret)
    await wire.send(_PAIR + cipher.write())
    cipher.read(await wire.receive())
    await wire.send(cipher.write())
    return SecureWire(wire, cipher, secret)


async def reconnect(wire: Wire, key: bytes, host_key: bytes) -> SecureWire:
    cipher = Cipher.begin(RETURNING, PROLOGUE, key, is_initiator=True, peer=host_key)
    await wire.send(_RETURN + cipher.write())
    cipher.read(await wire.receive())
    return SecureWire(wire, cipher, None)


async def accept(wire: Wire, key: bytes, open_secret: Callable[[], bytes | None]) -> SecureWire:
    first = await wire.receive()
    if first[:1] not in (_PAIR, _RETURN):
        raise Garbled
    secret = None
    if first[:1] == _PAIR and (secret := open_secret()) is None:
        raise Closed(Hint.NO_INVITATION)
    protocol = RETURNING if secret is None else PAIRING
    cipher = Cipher.begin(protocol, PROLOGUE, key, is_initiator=False, secret=secret)
    cipher.read(first[1:])
    await wire.send(cipher.write())
    if not cipher.is_open:
        cipher.read(await wire.receive())
    return SecureWire(wire, cipher, secret)
