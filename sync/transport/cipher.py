"""One end of a Noise conversation. It does no I/O, and all cryptography is the library's."""

from typing import Self

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from noise.connection import Keypair, NoiseConnection

from nucleic.sync.transport.wires import Garbled

PAIRING = "Noise_XXpsk3_25519_ChaChaPoly_SHA256"
RETURNING = "Noise_IK_25519_ChaChaPoly_SHA256"
KEY_BYTES = 32
PLAIN_BYTES_MAX = 65_519  # The library encrypts 16 more, and then cannot decrypt them.


def public_key(private: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(private).public_key().public_bytes_raw()


class Cipher:
    """`write` and `read` go through the handshake's messages, and then on to the transport's."""

    def __init__(self, noise: NoiseConnection) -> None:
        noise.start_handshake()
        self._noise = noise
        self._handshake = noise.noise_protocol.handshake_state  # The library drops it at the end.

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
        """`ephemeral` is for known-answer tests alone."""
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
        """The handshake's messages are through. Only a transport message proves who sent them."""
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
        except ValueError:  # The peer's key is no point that can be used.
            raise Garbled from None

    def read(self, frame: bytes) -> bytes:
        try:
            return bytes((self._noise.decrypt if self.is_open else self._noise.read_message)(frame))
        except Exception:  # It has no one type for these, and lets its backend's through.
            raise Garbled from None
