"""The public interface for pairing devices, and for adding and connecting to hosts."""

import contextlib
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

from nucleic.api.methods.base import Folder
from nucleic.core.addresses import check_websocket_url
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.authorisation import refuse_inside_agent
from nucleic.operations.caller import SCOPES, Caller
from nucleic.operations.repositories.known import note_visit
from nucleic.sync.device import ssh
from nucleic.sync.device.client import RemoteClient
from nucleic.sync.device.connecting import Connector, Opened
from nucleic.sync.device.connection import Connection
from nucleic.sync.pairing import codes, devices, hosts, keystore
from nucleic.sync.pairing.hosts import Known
from nucleic.sync.pairing.inviting import Invitation
from nucleic.sync.results import Device, Host, PageLink, Scope
from nucleic.sync.transport.limits import CODE_LIFE_S, CODE_LIFE_S_MAX
from nucleic.sync.web import local


class Remotes:
    """The devices that control this machine, and the hosts that it controls.

    Its arguments are those of `Client`. With `may_prompt`, ssh may ask on the terminal.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        env: Mapping[str, str] | None = None,
        on_notice: Callable[[str], None] | None = None,
        may_prompt: bool = False,
    ) -> None:
        self._caller = Caller.of(home, env, on_notice)
        self._may_prompt = may_prompt

    def invite(
        self,
        scope: Scope = "control",
        *,
        name: str | None = None,
        life_s: float = CODE_LIFE_S,
        repo: Folder = None,
        listen: str | bool = False,
    ) -> Invitation:
        """Makes a pairing code. `name` replaces the device's own name in the ledger.

        The repository at `repo`, or else at the current folder, is added to `repositories`.
        `listen` is an address to store in config.toml first, or True for the usual one.
        """
        refuse_inside_agent(self._caller, "pair a device")
        if scope not in SCOPES or not 0 < life_s <= CODE_LIFE_S_MAX:
            message = f"A code has a scope, and lasts at most {CODE_LIFE_S_MAX:,.0f} s."
            raise NucleicError(
                "bad_argument", message, Advice(NextCommand("pair", "--help")), Exit.USAGE
            )
        if name is not None:
            hosts.check_name(name, "A device's")
        note_visit(self._caller, repo)
        if listen is False:
            return Invitation(self._caller, scope, name, life_s)
        from nucleic.sync.pairing import listening  # Late, as every remote command loads this file.

        with listening.turned_on(self._caller, None if listen is True else listen):
            return Invitation(self._caller, scope, name, life_s)

    def serve_page(
        self,
        scope: Scope = "control",
        *,
        port: int | None = None,
        open_browser: bool = False,
        repo: Folder = None,
    ) -> PageLink:
        """Has the service serve the page on 127.0.0.1, and makes a link that pairs one browser.

        The port is remembered. `repo` is as for `invite`.
        """
        refuse_inside_agent(self._caller, "pair a browser")
        if scope not in SCOPES or not (port is None or 0 < port <= 65535):
            message = f"The scope is one of {', '.join(SCOPES)}, and the port from 1 to 65535."
            raise NucleicError(
                "bad_argument", message, Advice(NextCommand("web", "--help")), Exit.USAGE
            )
        note_visit(self._caller, repo)
        return local.serve(self._caller, scope, port, open_browser=open_browser)

    def stop_page(self) -> None:
        """Undoes `serve_page`, and voids its unused links. Browsers stay paired."""
        refuse_inside_agent(self._caller, "turn the page off")
        local.stop(self._caller.home)

    def export_page(self, folder: str | os.PathLike[str]) -> str:
        """Copies the page's files to a new or empty folder, and returns its whole path."""
        target = Path(folder).expanduser().absolute()
        local.export(self._caller.home, target)
        return str(target)

    def devices(self) -> list[Device]:
        home = self._caller.home
        with keystore.explained(home):
            return [devices.described(home, d) for d in devices.everyone(home, self._caller.notify)]

    def revoke(self, device: str) -> Device:
        """Revokes a device, by name or id. Once this returns, the device is no longer served."""
        refuse_inside_agent(self._caller, "revoke a device")
        home = self._caller.home
        with keystore.explained(home):
            # An id comes first, because a device chooses its own name.
            for each in sorted(devices.everyone(home), key=lambda each: each.id != device):
                if device in (each.id, each.name):
                    was = devices.described(home, each)
                    devices.remove(home, each)
                    return was
        message = f"No device has the name or id {device[:80]!r}."
        raise NucleicError(
            "unknown_device", message, Advice("list them with: ", NextCommand("devices", "ls"))
        )

    def add_host(
        self, name: str, code: str, *, address: str | None = None, program: str | None = None
    ) -> Host:
        """Adds a host from a pairing code, its URL or an ssh:// address, once it answers.

        `address` replaces those in a code. `program` is the shell words that start `nucleic` on an
        SSH host, where a login shell would not find it.
        """
        refuse_inside_agent(self._caller, "add a host")
        home, is_ssh = self._caller.home, code.startswith(ssh.SCHEME)
        hosts.check_new_name(home, name)
        if (address if is_ssh else program) is not None:
            message = "--address goes with a pairing code, and --program with an ssh:// address."
            raise NucleicError(
                "bad_argument", message, Advice(NextCommand("hosts", "add", "--help")), Exit.USAGE
            )
        if is_ssh:
            known = Known(addresses=[ssh.checked_address(code)], program=program)
            with contextlib.closing(self._connection(name, known, 0)) as connection:
                scope = connection.open().result().scope
        else:
            known, scope = self._pair(name, codes.parse(code), address)
        hosts.save(home, name, known)
        return Host(name=name, addresses=known.addresses, reachable=True, scope=scope)

    def hosts(self, *, probe: bool = False) -> list[Host]:
        """Lists the known hosts. With `probe`, it tries to connect to all of them at once."""
        found: dict[str, Host] = {}
        tries: dict[str, Future[Opened]] = {}
        with contextlib.ExitStack() as connections:
            for name in hosts.names(self._caller.home):
                try:
                    known = hosts.load(self._caller.home, name)
                except NucleicError as error:
                    found[name] = _failed(Host(name=name, addresses=[]), error)
                    continue
                found[name] = Host(name=name, addresses=known.addresses)
                if probe:
                    connection = self._connection(name, known, 0)
                    connections.callback(connection.close)
                    tries[name] = connection.open()
            for name, opening in tries.items():
                try:
                    found[name] = replace(found[name], reachable=True, scope=opening.result().scope)
                except NucleicError as error:
                    found[name] = _failed(found[name], error)
        return list(found.values())

    def remove_host(self, name: str) -> None:
        """Forgets a host. The host still knows this device until it is revoked there."""
        refuse_inside_agent(self._caller, "remove a host")
        hosts.remove(self._caller.home, name)

    def connect(self, name: str, *, patience_s: float = 60.0) -> RemoteClient:
        """Returns a client for a host, which connects at its first call.

        After the link breaks, each call keeps retrying for `patience_s`.
        """
        known = hosts.load(self._caller.home, name)
        return RemoteClient(name, self._caller, self._connection(name, known, patience_s))

    def _connector(self, name: str) -> Connector:
        return Connector(self._caller.home, self._caller.env, name, self._may_prompt)

    def _connection(self, name: str, known: Known, patience_s: float) -> Connection:
        return Connection(name, partial(self._connector(name).connect, known), patience_s)

    def _pair(self, name: str, code: codes.Code, address: str | None) -> tuple[Known, Scope]:
        try:
            addresses = list(code.addresses) if address is None else [check_websocket_url(address)]
        except ValueError as error:
            raise NucleicError(
                "bad_address", f"No host was added: {error}.", "fix --address", Exit.USAGE
            ) from None
        keys: list[bytes] = []

        async def dial() -> Opened:
            opened, key = await self._connector(name).pair(code, addresses)
            keys.append(key)
            return opened

        with contextlib.closing(Connection(name, dial, 0)) as connection:
            scope = connection.open().result().scope
        return Known(addresses=addresses, key=keys[0].hex()), scope


def _failed(host: Host, error: NucleicError) -> Host:
    return replace(host, reachable=False, problem=error.message)
