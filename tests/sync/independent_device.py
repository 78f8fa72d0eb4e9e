"""A device written from docs/reference/security.md on dissononce, an independent Noise library."""

import json
import uuid

from dissononce.dh.x25519.public import PublicKey
from dissononce.extras.meta.protocol.factory import NoiseProtocolFactory
from websockets.sync.client import connect

PROLOGUE = b"nucleic/1"
PAIRING = "Noise_XXpsk3_25519_ChaChaPoly_SHA256"
RETURNING = "Noise_IK_25519_ChaChaPoly_SHA256"


def new_keys():
    return NoiseProtocolFactory().get_noise_protocol(PAIRING).dh.generate_keypair()


class OtherDevice:
    def __init__(self, url, keys, *, secret=None, host_key=None):
        self.socket = connect(url, proxy=None, close_timeout=0).__enter__()
        protocol = NoiseProtocolFactory().get_noise_protocol(PAIRING if secret else RETURNING)
        state = protocol.create_handshakestate()
        known = {"psks": [secret]} if secret else {"rs": PublicKey(host_key)}
        state.initialize(protocol.pattern, True, PROLOGUE, s=keys, **known)
        state.write_message(b"", first := bytearray())
        self.socket.send((b"P" if secret else b"R") + first)
        ciphers = state.read_message(self.socket.recv(), bytearray())
        if secret:
            ciphers = state.write_message(b"", third := bytearray())
            self.socket.send(bytes(third))
        self._out, self._in = ciphers
        self.host_key = state.rs.data

    def frame(self, message):
        return self._out.encrypt_with_ad(b"", b"\1" + json.dumps(message).encode())

    def request(self, op, id=None, **args):
        return self.frame({"id": id or uuid.uuid4().hex, "op": op, "args": args})

    def receive(self):
        data, kind = b"", None
        while kind != b"\1":
            plain = self._in.decrypt_with_ad(b"", self.socket.recv())
            data, kind = data + plain[1:], plain[:1]
        return json.loads(data)

    def hello(self, name="other"):
        self.socket.send(self.frame({"name": name}))
        return self.receive()

    def call(self, op, id=None, **args):
        self.socket.send(self.request(op, id, **args))
        while "note" in (answer := self.receive()):
            pass
        return answer

    def close(self):
        self.socket.close()
