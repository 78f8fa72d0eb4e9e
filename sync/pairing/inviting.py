"""The host's side of pairing: makes a code, and waits for its device."""

import time
from typing import Self

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.transcript.records import timestamp
from nucleic.operations.caller import Caller
from nucleic.operations.service import lifecycle
from nucleic.store import gateway_status
from nucleic.store.config.user_config import Config, SyncConfig, load_config
from nucleic.store.home import Home
from nucleic.store.page import built_folder
from nucleic.sync.pairing import devices, invitations, keystore
from nucleic.sync.pairing.codes import Code
from nucleic.sync.relay.server import room_of
from nucleic.sync.results import Device, Scope
from nucleic.sync.web.addresses import direct_address, page_address

GATEWAY_WAIT_S = 20.0
_PROBLEM_WAIT_S = 3.0  # The gateway may still report a problem that the user just fixed.
_LOOK_S = 0.05


class Invitation:
    """An open pairing invitation. Its code works until it is used, expires, or is closed.

    `url` opens the page with the code. It is None if the page has no address, as with only a relay.
    """

    def __init__(self, caller: Caller, scope: Scope, name: str | None, life_s: float) -> None:
        self._home = caller.home
        config = _running_gateway(caller)
        _warn_if_no_page(caller, config)
        self.addresses = _addresses(caller, config.sync)
        with keystore.explained(caller.home):
            self._offer, lock = invitations.issue(caller.home, scope, name, life_s)
        self._locks = [lock]
        code, page = (
            Code(bytes.fromhex(self._offer.secret), tuple(self.addresses)),
            page_address(config),
        )
        self.code = code.text
        self.url = None if page is None else code.in_url(page)
        self.expires_at = timestamp(self._offer.expires_at)

    def wait(self) -> Device:
        while True:
            is_over = time.time() > self._offer.expires_at + _LOOK_S or not self._locks
            for device in devices.everyone(self._home):
                if device.invitation == self._offer.id:
                    return devices.described(self._home, device)
            if is_over:
                message = "No device was paired, because the code expired."
                raise NucleicError(
                    "timed_out", message, Advice(NextCommand("pair")), Exit.TIMED_OUT
                )
            time.sleep(_LOOK_S)

    def close(self) -> None:
        while self._locks:
            with self._locks.pop(), keystore.explained(self._home):
                invitations.withdraw(self._home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _running_gateway(caller: Caller) -> Config:
    config = load_config(caller.home)
    settings = config.sync
    if not settings.is_on:
        raise NucleicError(
            "sync_off",
            "No code was made, because nothing listens for devices until you say where.",
            Advice(
                "listen on this machine's networks with: ",
                NextCommand("pair", "--listen"),
                f"; or set a relay under [sync] in {caller.home.config_file}; "
                "with SSH you need no pairing: ",
                NextCommand("hosts", "add", "NAME", "ssh://HOST"),
            ),
            Exit.REFUSED,
        )
    lifecycle.start(caller)
    keystore.key(caller.home, "host")
    began, wanted = time.monotonic(), settings.model_dump()
    while True:
        waited_s = time.monotonic() - began
        status = next(
            (s for s in gateway_status.current(caller.home) if s.settings == wanted), None
        )
        if status is not None and status.is_open:
            return config
        if status is not None and status.problem and waited_s > _PROBLEM_WAIT_S:
            if status.is_listening or status.is_at_relay:
                caller.notify(status.problem)
                return config
            raise NucleicError(
                "gateway_failed", status.problem, Advice("fix that, then: ", NextCommand("pair"))
            )
        if waited_s > GATEWAY_WAIT_S:
            raise gateway_did_not_start(caller.home)
        time.sleep(_LOOK_S)


def _warn_if_no_page(caller: Caller, config: Config) -> None:
    if config.sync.listen and not config.web.url:
        try:
            built_folder(config)
        except NucleicError as error:
            caller.notify(f"{error.message} For a browser, {error.fix}.")


def gateway_did_not_start(home: Home) -> NucleicError:
    message = f"The gateway did not start. Its log is in {home.logs}."
    return NucleicError("gateway_failed", message, Advice(NextCommand("service", "restart")))


def _addresses(caller: Caller, settings: SyncConfig) -> list[str]:
    addresses = [direct] if (direct := direct_address(settings)) else []
    if settings.relay:
        room = room_of(keystore.key(caller.home, "relay").hex())
        addresses.append(f"{settings.relay.rstrip('/')}/room/{room}")
    return addresses
