"""Opens WebSockets, and listens for them within the connection limits."""

import asyncio
import ipaddress
import logging
import os
import ssl
import urllib.request
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import (
    InvalidProxy,
    InvalidProxyStatus,
    InvalidStatus,
    WebSocketException,
)
from websockets.http11 import Request, Response

from nucleic.sync.transport.limits import FRAME_BYTES_MAX, Allowance, Limits
from nucleic.workers.certificates import fallback_roots

_SOURCES_MAX = 10_000
# The library would log addresses and headers.
_SILENT = logging.Logger("websockets", logging.CRITICAL + 1)
# The library's pings would queue behind a long reply on a slow link, and then end that link.
_OPTIONS: dict[str, Any] = {
    "compression": None,
    "max_size": FRAME_BYTES_MAX,
    "ping_interval": None,
    "logger": _SILENT,
}


class Unreachable(Exception):
    """A connection could not be opened. The message is the cause, worded to end a sentence."""


class Listener:
    """Counts connections, in all and by where they come from."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._open: Counter[str] = Counter()
        self._arrivals: dict[str, Allowance] = {}

    def enter(self, source: str) -> bool:
        limits = self._limits
        if len(self._arrivals) >= _SOURCES_MAX:
            busy = [each for each in self._arrivals.items() if not each[1].is_full]
            self._arrivals = dict(busy[-_SOURCES_MAX // 2 :])
        new = Allowance(limits.arrivals_per_s, limits.connections_from_one)
        has_room = (
            self._open.total() < limits.connections
            and self._open[source] < limits.connections_from_one
            and self._arrivals.setdefault(source, new).try_take()
        )
        if has_room:
            self._open[source] += 1
        return has_room

    def leave(self, source: str) -> None:
        self._open -= Counter([source])


async def listen(
    address: tuple[str, int],
    handle: Callable[[ServerConnection], Awaitable[None]],
    limits: Limits,
    on_turned_away: Callable[[], None] = lambda: None,
    respond: Callable[[ServerConnection, Request], Awaitable[Response | None]] | None = None,
) -> Server:
    """`respond` answers a request itself, or returns None to let it become a WebSocket."""
    upgraded = Listener(limits)
    arrived = upgraded if respond is None else Listener(limits.before_upgrade)

    class Counted(ServerConnection):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            super().connection_made(transport)
            self.source = (transport.get_extra_info("peername") or [""])[0]
            self.counted_by: list[Listener] = []
            self.enter(arrived)

        def enter(self, listener: Listener) -> None:
            if listener.enter(self.source):
                self.counted_by.append(listener)
            else:
                on_turned_away()
                self.transport.abort()

        def connection_lost(self, exc: Exception | None) -> None:
            super().connection_lost(exc)
            while self.counted_by:
                self.counted_by.pop().leave(self.source)

    async def process(connection: ServerConnection, request: Request) -> Response | None:
        assert respond is not None and isinstance(connection, Counted)
        response = await respond(connection, request)
        if response is not None:
            # The library would cut the connection before a slow link has taken a long body.
            connection.transport.write(response.serialize())
            connection.transport.close()
        elif not connection.transport.is_closing():
            connection.enter(upgraded)
        if connection.transport.is_closing():
            await connection.wait_closed()
        return response

    return await serve(
        handle,
        *address,
        create_connection=Counted,
        process_request=None if respond is None else process,
        backlog=limits.before_upgrade.connections_from_one,
        open_timeout=limits.handshake_s,
        close_timeout=1,
        server_header=None,
        **_OPTIONS,
    )


def bound_address(server: Server) -> tuple[str, int]:
    host, port, *_ = next(iter(server.sockets)).getsockname()
    return host, port


async def dial(
    url: str, env: Mapping[str, str], timeout_s: float, **options: Any
) -> ClientConnection:
    options = _OPTIONS | {"user_agent_header": None} | trust_for(url, env) | options
    proxy = proxy_for(url, env)
    try:
        return await connect(url, proxy=proxy, open_timeout=timeout_s, **options)
    except TimeoutError:
        cause = f"nothing answered within {timeout_s:g} s"
    except ConnectionRefusedError:
        cause = "nothing listens there"
    except (InvalidStatus, InvalidProxyStatus) as error:
        cause = f"it answered with HTTP status {error.response.status_code}"
    except ssl.SSLCertVerificationError as error:
        cause = f"its certificate is not trusted ({error.verify_message})"
    except OSError as error:
        cause = error.strerror or str(error) or "the connection broke"
    except (InvalidProxy, ImportError):  # SOCKS takes a library that is not installed.
        cause = "which must be given as http://HOST:PORT"
    except (WebSocketException, EOFError, ValueError) as error:
        cause = f"no WebSocket opened ({type(error).__name__})"
    # The proxy's address is left out, as it may hold a password.
    raise Unreachable(cause if proxy is None else f"by way of the proxy, {cause}")


def trust_for(url: str, env: Mapping[str, str]) -> dict[str, ssl.SSLContext]:
    """Returns the TLS options that apply the certificate settings in `env`.

    OpenSSL would read only this process's environment, and the gateway's is nearly empty.
    """
    file, folder = env.get("SSL_CERT_FILE") or None, env.get("SSL_CERT_DIR") or None
    if not url.startswith(("wss:", "https:")):
        return {}
    if not (file or folder or (file := fallback_roots(os.environ))):
        return {}
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(file, folder)
    except OSError:
        raise Unreachable("SSL_CERT_FILE names no file of certificates") from None
    return {"ssl": context}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_for(url: str, env: Mapping[str, str]) -> str | None:
    def variable(name: str) -> str:
        return env.get(name) or env.get(name.upper()) or ""

    parts = urlsplit(url)
    host, exempt = parts.hostname or "", {"no": variable("no_proxy")}
    if is_loopback(host) or urllib.request.proxy_bypass_environment(host, exempt):  # type: ignore[attr-defined]
        return None
    proxy = variable("https_proxy") or (variable("http_proxy") if parts.scheme == "ws" else "")
    return (proxy if "://" in proxy else f"http://{proxy}") if proxy else None
