"""Connects a device to a host, and explains why when it cannot."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.version import VERSION
from nucleic.operations.caller import SCOPES
from nucleic.store.home import Home
from nucleic.sync.device import ssh
from nucleic.sync.pairing import codes, hosts, keystore
from nucleic.sync.pairing.codes import Code
from nucleic.sync.results import Scope
from nucleic.sync.transport import channel, sockets
from nucleic.sync.transport.limits import Limits
from nucleic.sync.transport.link import Link, encode, error_in
from nucleic.sync.transport.sockets import Unreachable
from nucleic.sync.transport.wires import Closed, Garbled, Hint, WebSocketWire, Wire

UNREACHABLE = "host_unreachable"

_LIMITS = Limits()
_DIAL_S = 5.0
_DIAL_S_WITH_FALLBACK = 2.0
_SSH_S = 20.0
_SSH_S_WITH_PROMPT = 120.0
_WELCOME_BYTES_MAX = 65_536


@dataclass(frozen=True)
class Opened:
    link: Link
    scope: Scope


class Mismatch(Unreachable):
    """Something answered, and could not prove that it is the host."""


@dataclass(frozen=True)
class Connector:
    home: Home
    env: Mapping[str, str]
    name: str
    may_prompt: bool = False

    async def connect(self, host: hosts.Known) -> Opened:
        if host.key is None:
            return await self._over_ssh(host)
        key, host_key = keystore.key(self.home, "device"), bytes.fromhex(host.key)
        try:
            return await self._at_any(host.addresses, lambda w: channel.reconnect(w, key, host_key))
        except Mismatch:
            raise NucleicError(
                "host_key_mismatch",
                f"Nothing was sent to {self.name}: what answered lacks the key it paired with.",
                Advice(
                    "if that machine was set up anew: ",
                    NextCommand("hosts", "rm", self.name),
                    ", and pair again",
                ),
                Exit.REFUSED,
            ) from None

    async def pair(self, code: Code, addresses: Sequence[str]) -> tuple[Opened, bytes]:
        """Pairs with a host, and returns the open link and the host's key."""
        key = keystore.key(self.home, "device")
        try:
            opened = await self._at_any(addresses, lambda w: channel.pair(w, key, code.secret))
        except Mismatch:
            raise codes.refusal() from None
        assert isinstance(opened.link.wire, channel.SecureWire)
        return opened, opened.link.wire.peer

    async def _at_any(
        self, addresses: Sequence[str], shake_hands: Callable[[Wire], Awaitable[Wire]]
    ) -> Opened:
        causes: dict[str, Unreachable] = {}
        for address in addresses:
            timeout_s = _DIAL_S if address == addresses[-1] else _DIAL_S_WITH_FALLBACK
            try:
                wire = WebSocketWire(await sockets.dial(address, self.env, timeout_s))
                return await self._greet(wire, shake_hands)
            except Unreachable as cause:
                causes[urlsplit(address).netloc] = cause
        if isinstance(last := list(causes.values())[-1], Mismatch):
            raise last
        said = "; ".join(f"at {place}, {cause}" for place, cause in causes.items())
        raise self._unreachable(said, "on that machine, see: nucleic doctor")

    async def _over_ssh(self, host: hosts.Known) -> Opened:
        async def as_it_is(wire: Wire) -> Wire:
            return wire

        [address, *_] = host.addresses
        timeout_s = _SSH_S_WITH_PROMPT if self.may_prompt else _SSH_S
        fix = f"try: ssh {address}; if it cannot find nucleic there, add the host with --program"
        try:
            async with asyncio.timeout(timeout_s):
                wire = await ssh.dial(address, host.program, self.env, may_prompt=self.may_prompt)
            return await self._greet(wire, as_it_is)
        except TimeoutError:
            raise self._unreachable(f"ssh got nowhere in {timeout_s:g} s", fix) from None
        except (Unreachable, OSError) as cause:
            raise self._unreachable(str(cause), fix) from None

    async def _greet(self, wire: Wire, shake_hands: Callable[[Wire], Awaitable[Wire]]) -> Opened:
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(wire.cut)
            try:
                async with asyncio.timeout(_LIMITS.handshake_s):
                    link = Link(await shake_hands(wire), _LIMITS)
                    own_name = socket.gethostname().partition(".")[0]
                    await link.send(encode({"version": VERSION, "name": own_name}))
                    welcome = await link.receive(_WELCOME_BYTES_MAX)
            except TimeoutError:
                raise Unreachable("the handshake was not answered") from None
            except Closed as closed:
                raise _cause(closed) from None
            if error := error_in(welcome):
                raise error
            on_failure.pop_all()
        return Opened(link, welcome["scope"] if welcome.get("scope") in SCOPES else "view")

    def _unreachable(self, cause: str, fix: str) -> NucleicError:
        return NucleicError(UNREACHABLE, f"{self.name} cannot be reached: {cause}.", fix)


def _cause(closed: Closed) -> Unreachable:
    if isinstance(closed, Garbled) or closed.hint in (Hint.BAD_HANDSHAKE, Hint.NO_INVITATION):
        return Mismatch("something else answered")
    is_absent = closed.hint == Hint.HOST_ABSENT
    return Unreachable("the host is not at its relay" if is_absent else "the connection broke")
