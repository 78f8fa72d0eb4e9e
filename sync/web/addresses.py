"""Where the page is opened, and which names and origins count as the gateway's own."""

import socket
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from nucleic.core.addresses import host_and_port, joined
from nucleic.store.config.user_config import Config, SyncConfig
from nucleic.sync.transport.sockets import is_loopback

_DEFAULT_PORTS = {"http": 80, "https": 443}


def direct_address(settings: SyncConfig) -> str | None:
    """The WebSocket URL at which a device reaches the gateway without a relay."""
    if settings.address or not settings.listen:
        return settings.address
    host, port = host_and_port(settings.listen)
    return f"ws://{joined(socket.gethostname() if host in ('0.0.0.0', '::') else host, port)}"


def page_address(config: Config) -> str | None:
    """Where another device opens the page. With only a relay there is no such place."""
    direct = direct_address(config.sync) if config.sync.listen else None
    address = config.web.url or (direct and _as_http(direct))
    return f"{address.rstrip('/')}/" if address else None


class Origin(NamedTuple):
    scheme: str
    name: str
    port: int

    @classmethod
    def of(cls, url: str) -> Self | None:
        try:
            parts = urlsplit(url)
            port = parts.port or _DEFAULT_PORTS[parts.scheme]
        except (KeyError, ValueError):
            return None
        return cls(parts.scheme, parts.hostname, port) if parts.hostname else None


@dataclass(frozen=True)
class OwnAddresses:
    names: frozenset[str]  # The names of this machine, besides those of loopback.
    ports: frozenset[int]  # The ports that the gateway listens on.
    urls: tuple[str, ...]  # The addresses that the config gives, as http or https.

    @classmethod
    def of(cls, config: Config, local_address: str, ports: Iterable[int]) -> Self:
        """`local_address` is the IP address at which a request came in."""
        machine = socket.gethostname()
        short = machine.partition(".")[0]
        names = {local_address, machine, short, f"{short}.local"}
        if config.sync.listen:
            names.add(host_and_port(config.sync.listen)[0])
        urls = (config.sync.address and _as_http(config.sync.address), config.web.url)
        return cls(frozenset(map(str.lower, names)), frozenset(ports), tuple(filter(None, urls)))

    @property
    def prefixes(self) -> list[str]:
        """The paths under which a proxy may serve the page, with no slash at the end."""
        return [path for url in self.urls if (path := urlsplit(url).path.rstrip("/"))]

    def has_host(self, host: str) -> bool:
        """Judges a Host header. A rebound DNS name differs in its name, whatever its port."""
        if (asked := Origin.of(f"http://{host}")) is None:
            return False
        configured = (origin.name for origin in map(Origin.of, self.urls) if origin)
        return self._is_machine(asked.name) or asked.name in configured

    def has_origin(self, origin: str, host: str) -> bool:
        """Judges an Origin header. Another port of this machine is another site.

        A tunnel changes the port, and the request's Host then names the same one.
        """
        if (asking := Origin.of(origin)) is None:
            return False
        is_same_place = asking.port in self.ports or asking == Origin.of(
            f"{asking.scheme}://{host}"
        )
        is_own = self._is_machine(asking.name) and is_same_place
        return is_own or asking in map(Origin.of, self.urls)

    def _is_machine(self, name: str) -> bool:
        return is_loopback(name) or name in self.names


def _as_http(websocket_url: str) -> str:
    return f"http{websocket_url.removeprefix('ws')}"
