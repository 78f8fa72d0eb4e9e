"""Which addresses a push may go to. A device chooses the endpoint, so it could name any."""

from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

_NAT64 = IPv6Network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.is_site_local or ip.sixtofour or ip.teredo:
            return False
        # These two forms lead to an IPv4 address, so that one is judged.
        if ip in _NAT64 or ip.ipv4_mapped:
            ip = IPv4Address(ip.packed[-4:])
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)
