"""The gateway: it listens for devices, registers at a relay or both, as the config says."""

import asyncio
import signal
from functools import partial

from nucleic.core.errors import NucleicError
from nucleic.store import gateway_status
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.store.page import local_page, needs_gateway
from nucleic.sync.host.authentication import Authenticator
from nucleic.sync.host.environment import HostEnvironment
from nucleic.sync.host.listeners import Listeners
from nucleic.sync.pairing import keystore
from nucleic.sync.push.pusher import Pusher
from nucleic.sync.relay.registration import RelayRegistration
from nucleic.sync.transport.limits import Limits

_LOOK_S = 0.5


class Gateway:
    def __init__(self, home: Home, limits: Limits) -> None:
        self._home, self._limits = home, limits
        self._config = LiveConfig(home)
        self._settings = self._config().sync
        self._environment = HostEnvironment(home)
        self._authenticator = Authenticator(home, limits, self._environment)
        self._listeners = Listeners(self._config, self._authenticator, limits)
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
            tasks.append(group.create_task(Pusher(self._home, self._environment).run()))
            while self._is_still_wanted():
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

    def _is_still_wanted(self) -> bool:
        config = self._config()
        return config.sync == self._settings and needs_gateway(self._home, config)

    async def _open(self) -> None:
        key, address = keystore.key(self._home, "host"), self._settings.listen
        try:
            if address is not None:
                await self._listeners.open_for_devices(address, key)
        except OSError as error:
            if self._settings.relay and self._registration is None:
                # Register at the relay first. The next pass tries to listen again, and reports a
                # failure.
                return
            message = f"Cannot listen on {address}: {error.strerror}."
            raise NucleicError("cannot_listen", message, "change listen under [sync]") from None
        finally:
            await self._listeners.keep_page_at(local_page(self._home).wanted_port, key)

    def _register_at(self, url: str) -> RelayRegistration:
        admit = partial(self._authenticator.admit, key=keystore.key(self._home, "host"))
        token = keystore.key(self._home, "relay").hex()
        self._registration = RelayRegistration(url, token, self._environment, self._limits, admit)
        return self._registration

    def _status(self) -> gateway_status.Status:
        registration = self._registration
        return gateway_status.Status(
            settings=self._settings.model_dump(),
            is_listening=self._listeners.is_listening,
            page_port=self._listeners.page_port,
            page_problem=self._listeners.page_problem,
            is_at_relay=registration is not None and registration.is_present,
            problem=self._problem or (registration.problem if registration else None),
        )
