"""Network addresses as people write them. Each check raises ValueError with what it should be."""

import re

_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
_HOST = rf"(?:{_NAME}|\[[0-9A-Fa-f:]+\])"


def host_and_port(address: str) -> tuple[str, int]:
    parts = re.fullmatch(rf"({_HOST}):([0-9]{{1,5}})", address)
    if parts is None or int(parts[2]) > 65535:
        raise ValueError("it should be a host and a port, such as 127.0.0.1:7420")
    return parts[1].strip("[]"), int(parts[2])


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def check_host(host: str) -> str:
    if not re.fullmatch(_NAME, host):
        raise ValueError("it should be a host's name alone, such as push.example.org")
    return host.lower()


def check_contact(contact: str) -> str:
    if not re.fullmatch(rf"mailto:[!-~]+@{_NAME}|https://{_NAME}(/[!-~]*)?", contact):
        raise ValueError("it should be like mailto:me@example.org or https://example.org")
    return contact


def check_push_endpoint(url: str) -> str:
    parts = re.fullmatch(rf"https://{_NAME}(?::([0-9]{{1,5}}))?(/[!-~]*)?", url)
    if parts is None or not 0 < int(parts[1] or 443) <= 65535 or len(url) > 2048:
        raise ValueError("it should be an https:// URL of at most 2,048 characters, with no login")
    return url


def check_fixed_address(address: str) -> str:
    if host_and_port(address)[1] == 0:
        raise ValueError("its port should not be 0, as devices have to find it again")
    return address


def check_websocket_url(url: str) -> str:
    parts = re.fullmatch(rf"wss?://{_HOST}(?::([0-9]{{1,5}}))?(/[\w./~%-]*)?", url, re.ASCII)
    if parts is None or int(parts[1] or 0) > 65535 or len(url) > 400:
        raise ValueError("it should be a WebSocket URL, such as wss://relay.example.org")
    return url
