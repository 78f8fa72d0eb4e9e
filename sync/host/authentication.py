"""Authenticates each new connection to the gateway, serves it, and counts failures."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Callable, Mapping

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.diagnostics.metrics import series
from nucleic.store import gateway_status
from nucleic.store.home import Home
from nucleic.sync.host import receipts
from nucleic.sync.host.connection import DeviceConnection
from nucleic.sync.host.dispatch import AuthenticatedDevice
from nucleic.sync.pairing import codes, devices, invitations, keystore
from nucleic.sync.results import Scope
from nucleic.sync.transport import channel
from nucleic.sync.transport.limits import Limits
from nucleic.sync.transport.link import Link, encode, failure
from nucleic.sync.transport.threads import in_thread
from nucleic.sync.transport.wires import Closed, Garbled, Hint, Wire
from nucleic.telemetry.log import log

_HELLO_BYTES_MAX = 4096
_REPORT_S = 0.2
_PRUNE_S = 60.0


_NOT_PAIRED = NucleicError(
    "not_paired",
    "The host does not know this device: it was revoked, or its key has changed.",
    Advice("pair it again, by running on the host: ", NextCommand("pair")),
    Exit.REFUSED,
)


class Authenticator:
    def __init__(
        self, home: Home, limits: Limits, environment: Callable[[], Mapping[str, str]]
    ) -> None:
        self._home, self._limits, self._environment = home, limits, environment
        self._connections: set[DeviceConnection] = set()
        self._counts: Counter[str] = Counter()

    async def admit(self, wire: Wire, key: bytes, path: str = "") -> None:
        """`path` is that of the URL which the device dialled."""
        hint = Hint.NONE
        try:
            async with asyncio.timeout(self._limits.handshake_s):
                link, device = await self._identify(wire, key, path)
        except TimeoutError:
            self.count_failure("timeout")
        except Garbled:
            hint = Hint.BAD_HANDSHAKE
            self.count_failure("bad_handshake")
        except Closed as closed:
            hint = closed.hint
            self.count_failure("code_refused" if hint == Hint.NO_INVITATION else "abandoned")
        except NucleicError as error:
            self.count_failure(error.code)
        else:
            admitted, peer = (
                AuthenticatedDevice(device.id, device.name, device.scope),
                bytes.fromhex(device.key),
            )
            await self._serve(link, admitted, lambda: devices.find(self._home, peer) == device)
        finally:
            await wire.hang_up(hint)

    async def admit_from_ssh(self, wire: Wire, scope: Scope) -> None:
        """Serves a connection that SSH has already encrypted and authenticated as the user's."""
        link = Link(wire, self._limits, self._count_frame)
        with contextlib.suppress(Closed):
            await link.receive(_HELLO_BYTES_MAX)
            await self._serve(
                link, AuthenticatedDevice(devices.SSH, devices.SSH, scope), lambda: True
            )

    def count_failure(self, kind: str) -> None:
        series.SYNC_FAILURES.add(self._counts, kind)

    async def keep_reporting(self, status: Callable[[], gateway_status.Status]) -> None:
        reported, prune_at = None, 0.0
        while True:
            now = status()
            now.guests = await in_thread(self._device_lags) if self._connections else []
            if now != reported and gateway_status.publish(self._home, now):
                reported = now
            self.save_counts()
            if time.monotonic() >= prune_at:
                await in_thread(lambda: receipts.prune(self._home))
                prune_at = time.monotonic() + _PRUNE_S
            await asyncio.sleep(_REPORT_S)

    def save_counts(self) -> None:
        if self._counts and gateway_status.add_counts(self._home, self._counts):
            self._counts.clear()

    async def _identify(self, wire: Wire, key: bytes, path: str) -> tuple[Link, devices.Paired]:
        home = self._home
        secure = await channel.accept(wire, key, lambda: invitations.open_secret(home, path))
        link = Link(secure, self._limits, self._count_frame)
        # The hello is the first message that cannot be a replay.
        hello = await link.receive(_HELLO_BYTES_MAX)
        try:
            if secure.secret is not None:
                return link, self._pair(secure.peer, secure.secret, str(hello.get("name", "")))
            if (device := devices.find(home, secure.peer)) is None:
                raise _NOT_PAIRED.with_traceback(None)
            return link, device
        except NucleicError as error:
            await link.send(encode(failure(error)))
            raise

    def _pair(self, key: bytes, secret: bytes, name: str) -> devices.Paired:
        """Redeems a pairing code and saves the device.

        It has no await, so if two devices use one code, only the first gets in.
        """
        with keystore.explained(self._home):
            if (offer := invitations.redeem(self._home, secret)) is None:
                raise codes.refusal()
            device = devices.add(self._home, key, offer.name or name, offer.scope, offer.id)
        log("device_paired", "sync", id=device.id)
        return device

    async def _serve(
        self, link: Link, admitted: AuthenticatedDevice, is_paired: Callable[[], bool]
    ) -> None:
        served = DeviceConnection(self._home, link, admitted, is_paired, self._environment)
        self._connections.add(served)
        devices.note_seen(self._home, admitted.id)
        log("device_connected", "sync", id=admitted.id)
        try:
            await served.run()
        except Garbled:
            self.count_failure("bad_frame")
        except Closed:
            pass
        finally:
            self._connections.discard(served)
            devices.note_seen(self._home, admitted.id)
            log("device_left", "sync", id=admitted.id)

    def _device_lags(self) -> list[tuple[str, int]]:
        return sorted((served.device.id, served.lag()) for served in list(self._connections))

    def _count_frame(self) -> None:
        series.SYNC_FRAMES.add(self._counts)
