"""Noise, against published answers and another library."""

import json
import os
from pathlib import Path

import pytest
from dissononce.extras.meta.protocol.factory import NoiseProtocolFactory

from nucleic.sync.transport.cipher import PAIRING, PLAIN_BYTES_MAX, RETURNING, Cipher
from nucleic.sync.transport.limits import FRAME_BYTES_MAX
from nucleic.sync.transport.wires import Garbled
from tests.sync.independent_device import new_keys


def vector_end(vector, side):
    def field(name):
        value = vector.get(f"{side}_{name}")
        return value and bytes.fromhex(value[0] if name == "psks" else value)

    return Cipher.begin(
        vector["protocol_name"],
        field("prologue"),
        field("static"),
        is_initiator=side == "init",
        peer=field("remote_static"),
        secret=field("psks"),
        ephemeral=field("ephemeral"),
    )


@pytest.mark.filterwarnings("ignore:One of ephemeral keypairs")
def test_the_known_answers_come_out():
    path = Path(os.environ.get("NOISE_VECTORS", ""))
    if not path.is_file():
        pytest.skip("NOISE_VECTORS names no file of Cacophony's test vectors")
    vectors = json.loads(path.read_bytes())["vectors"]
    assert {PAIRING, RETURNING} <= {vector["protocol_name"] for vector in vectors}
    for vector in vectors:
        sender, receiver = vector_end(vector, "init"), vector_end(vector, "resp")
        for message in vector["messages"]:
            frame = sender.write(bytes.fromhex(message["payload"]))
            assert frame.hex() == message["ciphertext"]
            assert receiver.read(frame).hex() == message["payload"]
            sender, receiver = receiver, sender
        assert sender.is_open and receiver.is_open


@pytest.mark.parametrize("name", [PAIRING, RETURNING])
def test_as_initiator_it_talks_to_another_library_up_to_the_largest_frame(name):
    keys, secret = new_keys(), os.urandom(32)
    known = {"secret": secret} if name == PAIRING else {"peer": keys.public.data}
    ours = Cipher.begin(name, b"p", os.urandom(32), is_initiator=True, **known)
    protocol = NoiseProtocolFactory().get_noise_protocol(name)
    theirs = protocol.create_handshakestate()
    theirs.initialize(protocol.pattern, False, b"p", s=keys, psks=[secret] * (name == PAIRING))
    theirs.read_message(ours.write(), bytearray())
    ciphers = theirs.write_message(b"", second := bytearray())
    ours.read(bytes(second))
    incoming, outgoing = ciphers or theirs.read_message(ours.write(), bytearray())

    largest = os.urandom(PLAIN_BYTES_MAX)
    assert len(frame := ours.write(largest)) == FRAME_BYTES_MAX
    assert incoming.decrypt_with_ad(b"", frame) == largest
    assert ours.read(outgoing.encrypt_with_ad(b"", largest)) == largest
    assert ours.peer == keys.public.data


@pytest.mark.parametrize("first", [b"", b"short", bytes(96), bytes(range(96)), bytes(70_000)])
def test_a_bad_first_message_is_garbled_and_nothing_else(first):
    with pytest.raises(Garbled):
        Cipher.begin(RETURNING, b"", os.urandom(32), is_initiator=False).read(first)
