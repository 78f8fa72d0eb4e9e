"""Decides which addresses an allowed name may lead to. Whoever owns a name chooses its address."""

import ipaddress
import socket
from collections.abc import Callable, Collection, Sequence

import psutil

from nucleic.core.destinations import Destination, normal_address

Resolver = Callable[[str], list[str]]

# Most clouds hand out a machine's keys at a link-local address. These are the exceptions.
_METADATA_SERVICES = ("fd00:ec2::254", "fd20:ce::254", "100.100.100.200", "168.63.129.16")


def sort_out(
    addresses: Sequence[str],
    port: int,
    own: Collection[str],
    is_named: Callable[[Destination], bool],
) -> tuple[list[str], list[tuple[Destination, str]]]:
    """Returns the addresses that may be used, and the others along with what each one is."""
    permitted, closed = [], []
    for address in addresses:
        place = Destination(normal_address(address), port)
        if (what := _why_closed(place.host, own)) is None or is_named(place):
            permitted.append(place.host)
        else:
            closed.append((place, what))
    return permitted, closed


def resolve(name: str) -> list[str]:
    found = socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


def own_addresses() -> set[str]:
    """This is read for each connection, because a laptop's addresses change."""
    families = (socket.AF_INET, socket.AF_INET6)
    assigned = (each for interface in psutil.net_if_addrs().values() for each in interface)
    return {normal_address(each.address) for each in assigned if each.family in families}


def is_this_machine(address: str) -> bool:
    address = normal_address(address)
    return ipaddress.ip_address(address).is_loopback or address in own_addresses()


def _why_closed(address: str, own: Collection[str]) -> str | None:
    parsed = ipaddress.ip_address(address)
    if parsed.is_loopback or address in own:
        return "an address of this machine"
    if parsed.is_link_local:
        return "a link-local address"
    return "a cloud's metadata service" if address in _METADATA_SERVICES else None
