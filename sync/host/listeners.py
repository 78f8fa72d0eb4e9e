"""The gateway's ports: the one under [sync], and the one on loopback that `nucleic web` asks for.

Each serves both the page and the WebSocket.
"""

import os
from collections.abc import Callable
from functools import partial

from websockets.asyncio.server import Server, ServerConnection
from websockets.http11 import Request, Response

from nucleic.core.addresses import host_and_port
from nucleic.store.config.user_config import Config
from nucleic.store.page import LOOPBACK
from nucleic.sync.host.authentication import Authenticator
from nucleic.sync.transport import sockets
from nucleic.sync.transport.limits import Limits
from nucleic.sync.transport.threads import in_thread
from nucleic.sync.transport.wires import WebSocketWire
from nucleic.sync.web import responses
from nucleic.sync.web.addresses import OwnAddresses
from nucleic.telemetry.log import log


class Listeners:
    def __init__(
        self, config: Callable[[], Config], authenticator: Authenticator, limits: Limits
    ) -> None:
        self._config, self._authenticator, self._limits = config, authenticator, limits
        self._for_devices: Server | None = None
        self._for_page: Server | None = None
        self.page_port: int | None = None  # The port that was last asked for.
        self.page_problem: str | None = None  # Why that port could not be opened.

    @property
    def is_listening(self) -> bool:
        return self._for_devices is not None

    async def open_for_devices(self, address: str, key: bytes) -> None:
        if self._for_devices is not None:
            return
        host, port = host_and_port(address)
        if self._for_page is not None and port == sockets.bound_address(self._for_page)[1]:
            self._replace_for_page(None)
        self._for_devices = await self._listen(host, port, key)

    async def keep_page_at(self, port: int | None, key: bytes) -> None:
        """Moves the page to this port of loopback. If that is taken, the page stays as it was."""
        problem = None
        if port is None or _covers(self._for_devices, port):
            self._replace_for_page(None)
        elif not _covers(self._for_page, port):
            try:
                self._replace_for_page(await self._listen(LOOPBACK, port, key))
            except OSError as error:
                problem = os.strerror(error.errno or 0)
        self.page_port, self.page_problem = port, problem

    def _replace_for_page(self, server: Server | None) -> None:
        if self._for_page is not None:
            self._for_page.close()
        self._for_page = server

    async def _listen(self, host: str, port: int, key: bytes) -> Server:
        async def handle(socket: ServerConnection) -> None:
            path = socket.request.path if socket.request else ""
            await self._authenticator.admit(WebSocketWire(socket), key, path)

        on_turned_away = partial(self._authenticator.count_failure, "over_limit")
        server = await sockets.listen(
            (host, port), handle, self._limits, on_turned_away, self._respond
        )
        log("gateway_listening", "sync")
        return server

    async def _respond(self, socket: ServerConnection, request: Request) -> Response | None:
        config, servers = self._config(), filter(None, (self._for_devices, self._for_page))
        ports = [sockets.bound_address(server)[1] for server in servers]
        own = OwnAddresses.of(config, socket.local_address[0], ports)
        if not responses.is_upgrade(request):
            return await in_thread(lambda: responses.page_response(request, own, config))
        if (refusal := responses.refusal_of_websocket(request, own)) is not None:
            self._authenticator.count_failure("foreign_origin")
        return refusal


def _covers(server: Server | None, port: int) -> bool:
    """Whether the server takes the connections to this port of loopback."""
    bound = {each.getsockname()[:2] for each in server.sockets} if server else set()
    return bool(bound & {(LOOPBACK, port), ("0.0.0.0", port)})
