"""Finds the user's own proxy, through which the sandbox's connections must then go."""

import base64
import contextlib
import ipaddress
import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from nucleic.core.destinations import Destination
from nucleic.processes.sandbox.proxy_heads import Failure, read_response

_ADDRESS = re.compile(r"(?:http://)?(?:(?!\w+://)(.*)@)?([^/@]+)/?", re.IGNORECASE)
_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):([0-9]{1,5})")


@dataclass(frozen=True)
class Upstream:
    place: Destination
    login_header: bytes = field(repr=False)  # A whole line, or nothing.

    def tunnel(self, connection: socket.socket, destination: Destination, wait_s: float) -> bytes:
        """Opens a tunnel, and returns any bytes that the destination has sent already."""
        target = destination.authority.encode()
        request = b"CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n" % (target, target, self.login_header)
        connection.sendall(request)
        status, _, rest = read_response(connection, wait_s)
        if not 200 <= status < 300:
            raise refused_by_upstream(status)
        return rest


def refused_by_upstream(status: int) -> Failure:
    """Only the status is passed on, because a proxy's error page may quote its login."""
    return Failure(502, f"The user's own proxy answered with the status {status}.")


def upstream_for(destination: Destination, scheme: str, env: Mapping[str, str]) -> Upstream | None:
    name = f"{scheme}_proxy"
    address, exempt = _variable(env, name), _variable(env, "no_proxy").replace(",", " ").split()
    if not address or any(_is_exempt(destination, entry.lower()) for entry in exempt):
        return None
    with contextlib.suppress(ValueError):
        if found := _ADDRESS.fullmatch(address):
            return Upstream(Destination.parse(found[2], 80), _login_header(found[1]))
    # Connecting directly would go against the user's wish.
    raise Failure(502, f"The user's {name.upper()} should be like http://proxy.example.org:3128.")


def _variable(env: Mapping[str, str], name: str) -> str:
    return (env.get(name) or env.get(name.upper(), "")).strip()


def _login_header(login: str | None) -> bytes:
    if not login:
        return b""
    pair = unquote_to_bytes(login if ":" in login else f"{login}:")
    return b"Proxy-Authorization: Basic %s\r\n" % base64.b64encode(pair)


def _is_exempt(destination: Destination, entry: str) -> bool:
    """An entry is `*`, a domain, an address or a range of addresses, and it may have a port."""
    if found := _WITH_PORT.fullmatch(entry):
        if int(found[2]) != destination.port:
            return False
        entry = found[1]
    if entry == "*":
        return True
    if not destination.is_address:
        return f".{destination.host}".endswith(f".{entry.strip('*.')}")
    try:
        addresses = ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return False
    return ipaddress.ip_address(destination.host) in addresses
