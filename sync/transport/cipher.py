"""One end of a Noise conversation. It does no I/O, and all cryptography is the library's."""

from typing import Self

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from noise.connection import Keypair, NoiseConnection

from nucleic.sync.transport.wires import Garbled

PAIRING = "Noise_XXpsk3_25519_ChaChaPoly_SHA256"
RETURNING = "Noise_IK_25519_ChaChaPoly_SHA256"
KEY_BYTES = 32
PLAIN_BYTES_MAX = 65_519  # The library would encrypt 16 more bytes, but could not decrypt them.


def public_key(private: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(private).public_key().public_bytes_raw()


class Cipher:
    """`write` and `read` handle the handshake messages first, and transport messages after."""

    def __init__(self, noise: NoiseConnection) -> None:
        noise.start_handshake()
        self._noise = noise
        # Kept here, because the library drops it when the handshake ends.
        self._handshake = noise.noise_protocol.handshake_state

    @classmethod
    def begin(
        cls,
        protocol: str,
        prologue: bytes,
        key: bytes,
        *,
        is_initiator: bool,
        peer: bytes | None = None,
        secret: bytes | None = None,
        ephemeral: bytes | None = None,
    ) -> Self:
        """Starts a handshake. `ephemeral` is only for tests with known answers."""
        noise = NoiseConnection.from_name(protocol.encode())
        (noise.set_as_initiator if is_initiator else noise.set_as_responder)()
        noise.set_prologue(prologue)
        noise.set_keypair_from_private_bytes(Keypair.STATIC, key)
        if peer is not None:
            noise.set_keypair_from_public_bytes(Keypair.REMOTE_STATIC, peer)
        if secret is not None:
            noise.set_psks(secret)
        if ephemeral is not None:
            noise.set_keypair_from_private_bytes(Keypair.EPHEMERAL, ephemeral)
        return cls(noise)

    @property
    def is_open(self) -> bool:
        """Whether the handshake is complete.

        Only a later transport message proves who the peer is.
        """
        return bool(self._noise.handshake_finished)

    @property
    def peer(self) -> bytes:
        return bytes(self._handshake.rs.public_bytes)

    def write(self, plain: bytes = b"") -> bytes:
        assert len(plain) <= PLAIN_BYTES_MAX
        try:
            return bytes(
                (self._noise.encrypt if self.is_open else self._noise.write_message)(plain)
            )
        except ValueError:  # The peer's key is not a usable curve point.
            raise Garbled from None

    def read(self, frame: bytes) -> bytes:
        try:
            return bytes((self._noise.decrypt if self.is_open else self._noise.read_message)(frame))
        except Exception:  # The library raises many types here, including its backend's.
            raise Garbled from None
