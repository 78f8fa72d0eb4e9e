"""The gateway: it listens for devices, registers at a relay or both, as the config says."""

import asyncio
import signal
from functools import partial

from websockets.asyncio.server import Server, ServerConnection

from nucleic.core.addresses import host_and_port
from nucleic.core.errors import NucleicError
from nucleic.store import gateway_status
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.sync.host.authentication import Authenticator
from nucleic.sync.host.environment import HostEnvironment
from nucleic.sync.pairing import keystore
from nucleic.sync.relay.registration import RelayRegistration
from nucleic.sync.transport import sockets
from nucleic.sync.transport.limits import Limits
from nucleic.sync.transport.wires import WebSocketWire
from nucleic.telemetry.log import log

_LOOK_S = 0.5


class Gateway:
    def __init__(self, home: Home, limits: Limits) -> None:
        self._home, self._limits = home, limits
        self._config = LiveConfig(home)
        self._settings = self._config().sync
        self._environment = HostEnvironment(home)
        self._authenticator = Authenticator(home, limits, self._environment)
        self._server: Server | None = None
        self._registration: RelayRegistration | None = None
        self._problem: str | None = None

    async def run(self) -> None:
        """Runs until TERM or until its settings change.

        The supervisor then starts a new gateway.
        """
        ended = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, ended.set)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._authenticator.keep_reporting(self._status))]
            while self._settings.is_on and self._config().sync == self._settings:
                try:
                    await self._open()
                    if self._settings.relay and self._registration is None:
                        tasks.append(
                            group.create_task(self._register_at(self._settings.relay).run())
                        )
                    self._problem = None
                except NucleicError as error:
                    self._problem = f"{error.message} To fix it: {error.fix}."
                try:
                    await asyncio.wait_for(ended.wait(), _LOOK_S)
                    break
                except TimeoutError:
                    pass
            for task in tasks:
                task.cancel()
        self._authenticator.save_counts()
        gateway_status.withdraw(self._home)

    async def _open(self) -> None:
        key, address = keystore.key(self._home, "host"), self._settings.listen
        if address is None or self._server is not None:
            return

        async def handle(socket: ServerConnection) -> None:
            await self._authenticator.admit(WebSocketWire(socket), key)

        on_turned_away = partial(self._authenticator.count_failure, "over_limit")
        try:
            self._server = await sockets.listen(
                host_and_port(address), handle, self._limits, on_turned_away
            )
        except OSError as error:
            if self._settings.relay and self._registration is None:
                # Register at the relay first. The next pass tries to listen again, and reports a
                # failure.
                return
            message = f"Cannot listen on {address}: {error.strerror}."
            raise NucleicError("cannot_listen", message, "change listen under [sync]") from None
        log("gateway_listening", "sync")

    def _register_at(self, url: str) -> RelayRegistration:
        admit = partial(self._authenticator.admit, key=keystore.key(self._home, "host"))
        token = keystore.key(self._home, "relay").hex()
        self._registration = RelayRegistration(url, token, self._environment, self._limits, admit)
        return self._registration

    def _status(self) -> gateway_status.Status:
        registration = self._registration
        return gateway_status.Status(
            settings=self._settings.model_dump(),
            is_listening=self._server is not None,
            is_at_relay=registration is not None and registration.is_present,
            problem=self._problem or (registration.problem if registration else None),
        )
