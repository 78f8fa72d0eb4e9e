"""The framing of the link to a device, and the messages on the bus."""

import asyncio
import contextlib
import json
from dataclasses import replace

import msgpack
import pytest

from nucleic.broker.messages import Batch, Reply, Request, pack, unpack
from nucleic.core.advice import Advice, NextCommand, to_wire
from nucleic.core.errors import NucleicError
from nucleic.core.session import commands
from nucleic.core.transcript.calls import Decision
from nucleic.sync.device.next_steps import for_host
from nucleic.sync.transport import channel
from nucleic.sync.transport.cipher import public_key
from nucleic.sync.transport.limits import Limits
from nucleic.sync.transport.link import Link, encode, error_in, failure
from nucleic.sync.transport.wires import Closed, PipeWire
from tests.fuzz.cases import fuzz
from tests.fuzz.dice import ODD_BYTES, line_of
from tests.support.sample_events import started

LIMITS = replace(Limits(), frames_per_s=1e9, bytes_per_s=1e12)
BYTES_MAX = 100_000
DEVICE_KEY, HOST_KEY, SECRET = (bytes([number]) * 32 for number in (1, 2, 3))
MESSAGES = [{"name": "phone"}, {"op": "approve", "n": 1}, {"text": "é" * 40_000}, {"op": "deny"}]
ERROR = NucleicError("busy", "It is busy.", Advice("see: ", NextCommand("show", "a")))


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


async def received(link):
    messages = []
    with contextlib.suppress(Closed):
        while True:
            messages.append(await link.receive(BYTES_MAX))
    return messages


# Over SSH, frames are neither encrypted nor checked by anything else.


def messages_in(stream):
    """Reads a stream as the manual describes it, sharing no code with the link."""
    messages, body = [], b""
    while len(stream) >= 2 + (size := int.from_bytes(stream[:2])):
        kind, part, stream = stream[2 : 2 + size][:1], stream[3 : 2 + size], stream[2 + size :]
        body += b"" if kind == b"\2" else part
        if kind not in (b"\0", b"\1", b"\2") or len(body) > BYTES_MAX:
            break
        if kind == b"\1":
            try:
                messages.append({**json.loads(body)})
            except (TypeError, ValueError, RecursionError):
                break
            body = b""
    return messages


def test_a_pipe_gives_the_messages_that_are_whole_however_its_bytes_arrive(run):
    async def through_a_pipe(chunks):
        reader = asyncio.StreamReader()
        reading = asyncio.ensure_future(received(Link(PipeWire(reader, None, None), LIMITS)))
        for chunk in chunks:
            reader.feed_data(chunk)
            await asyncio.sleep(0)
        reader.feed_eof()
        return await reading

    def check(dice):
        frames = []
        for message in dice.choices(
            [{"op": "a", "args": [1]}, {"text": "x" * 60_000}], [9, 1], k=4
        ):
            *parts, last = dice.chunks(dice.choice([bytes, dice.changed_line])(line_of(message)))
            frames += [*(b"\0" + part for part in parts), b"\2", b"\1" + last]
        frames = dice.changed_list(frames, dice.changed_bytes)
        stream = b"".join(len(frame[:65_535]).to_bytes(2) + frame[:65_535] for frame in frames)
        stream = dice.show(dice.changed_bytes(stream) if dice.random() < 0.3 else stream)
        assert repr(run(through_a_pipe(dice.chunks(stream)))) == repr(messages_in(stream))

    fuzz(check, cases=60)


# The encrypted channel, through a relay that may do anything to its frames.


class RelayedWire:
    """One end. `forward` gives the frames that arrive for each one that is sent."""

    def __init__(self, inbox, outbox, forward):
        self._inbox, self._outbox, self._forward = inbox, outbox, forward

    async def send(self, frame):
        for each in self._forward(frame):
            self._outbox.put_nowait(each)

    async def receive(self):
        if (frame := await self._inbox.get()) is None:
            raise Closed
        return frame

    def cut(self):
        self._outbox.put_nowait(None)


async def heard_by_both(is_pairing, forward):
    """Returns the peer's key and the messages that each end got, or None if it refused."""

    async def talk(wire, shake_hands):
        try:
            secure = await shake_hands(wire)
            link = Link(secure, LIMITS)
            for message in MESSAGES:
                await link.send(encode(message))
        except Closed:
            return None
        finally:
            wire.cut()
        return secure.peer, await received(link)

    def as_device(wire):
        if is_pairing:
            return channel.pair(wire, DEVICE_KEY, SECRET)
        return channel.reconnect(wire, DEVICE_KEY, public_key(HOST_KEY))

    up, down = asyncio.Queue(), asyncio.Queue()
    return await asyncio.gather(
        talk(RelayedWire(down, up, forward), as_device),
        talk(RelayedWire(up, down, forward), lambda w: channel.accept(w, HOST_KEY, lambda: SECRET)),
    )


def test_a_relay_can_cut_a_conversation_short_and_do_nothing_else_to_it(run):
    keys = [public_key(HOST_KEY), public_key(DEVICE_KEY)]

    def check(dice):
        seen, struck = [], dice.randrange(12)

        def forward(frame):
            seen.append(frame)
            if len(seen) - 1 != struck:
                return [frame]
            at = dice.randrange(len(frame))  # Keys are random, so places are drawn by number.
            flipped = frame[:at] + bytes([frame[at] ^ 1 << dice.randrange(8)]) + frame[at + 1 :]
            zeroed = frame[: at % 2] + bytes(32) + frame[at % 2 + 32 :]
            other = dice.choice([flipped, zeroed, frame[:at], frame + b"\0", dice.choice(seen)])
            lost = [[]] if struck > 2 else []  # Only a clock ends a handshake that lacks a frame.
            return dice.choice([[other], [other, frame], [frame, other], *lost])

        for heard, key in zip(run(heard_by_both(dice.random() < 0.5, forward)), keys, strict=True):
            if heard and heard[1]:
                assert heard == (key, MESSAGES[: len(heard[1])])

    for is_pairing in (True, False):
        assert run(heard_by_both(is_pairing, lambda f: [f])) == [(key, MESSAGES) for key in keys]
    fuzz(check, cases=50)


def test_a_hosts_refusal_is_ignored_or_can_be_shown():
    def check(dice):
        line = dice.show(dice.changed_line(encode(failure(ERROR)) + b"\n"))
        for message in messages_in((1 + len(line)).to_bytes(2) + b"\1" + line):
            if error := error_in(message):
                check_can_be_shown(error)

    fuzz(check, cases=200)


def check_can_be_shown(error):
    texts = (error.code, error.message, error.fix, for_host(error.fix, "work"))
    assert all(isinstance(text, str) for text in texts)
    assert 0 < error.exit_code < 256
    json.dumps(to_wire(error.fix))


# The bus.

COMMANDS = [
    commands.Create(draft=started(), prompt="hello", name_is_fixed=False, branches=["main"]),
    commands.Send(text="hello"),
    commands.Decide(approval="a1", decision=Decision(allow=True)),
]
BUS_MESSAGES = [
    Request("c1", "s1", 1.5, COMMANDS[1].model_dump_json().encode()),
    Reply.refusal("c1", ERROR),
    Reply("c1", result={"rows": [1]}),
    Batch(1, b"{}"),
]


def test_a_bus_message_is_dropped_or_has_the_types_that_its_readers_rely_on():
    def check(dice):
        sent = dice.choice(BUS_MESSAGES)
        payload = dice.changed_bytes(
            pack(sent), [*ODD_BYTES, b"\xdd\xff\xff\xff\xff", b"\x91" * 600]
        )
        if dice.random() < 0.7:
            with contextlib.suppress(OverflowError, UnicodeError):
                payload = msgpack.packb(dice.changed_value(vars(sent)))
        match message := unpack(type(sent), dice.show(payload)):
            case Request(id=str(), session=str(), deadline=float(), command=bytes()):
                assert unpack(Reply, pack(Reply(message.id))) == Reply(message.id)
            case Reply(id=str(), result=dict() | None):
                try:
                    message.raise_if_refused()
                except NucleicError as error:
                    check_can_be_shown(error)
            case Batch(first=int(), rows=bytes()):
                pass
            case _:
                assert message is None

    assert [unpack(type(each), pack(each)) for each in BUS_MESSAGES] == BUS_MESSAGES
    fuzz(check, cases=400)


def test_a_command_is_refused_or_is_the_same_when_it_is_sent_again():
    def check(dice):
        body = dice.show(
            dice.changed_line(dice.choice(COMMANDS).model_dump_json().encode() + b"\n")
        )
        try:
            command = commands.decode(body)
        except NucleicError:
            return
        again = command.model_dump_json()
        assert commands.decode(again.encode()).model_dump_json() == again

    fuzz(check, cases=200)
