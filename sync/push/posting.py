"""Makes one HTTPS request to a push service, and explains a failure.

No explanation quotes the endpoint's path or the proxy's address, since both may be secret.
"""

import contextlib
import re
import socket
import ssl
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, unquote, urlsplit

from nucleic.core.addresses import joined
from nucleic.sync.push.addresses import is_public
from nucleic.sync.transport import sockets

if TYPE_CHECKING:
    import urllib3

_TIMEOUT_S = 10.0
_RETRY_AFTER_S_MAX = 6 * 3600
_ANSWER_BYTES_MAX = 512
_TRUST_IT = "if you trust it, add it to push_trusted_hosts under [web] on the host"


class Undelivered(Exception):
    """The message is a whole sentence that says why."""

    def __init__(
        self,
        message: str,
        fix: str = "try again later",
        *,
        is_gone: bool = False,
        retry_after_s: float = 0,
    ) -> None:
        super().__init__(message)
        self.fix, self.is_gone, self.retry_after_s = fix, is_gone, retry_after_s


def post(
    endpoint: str,
    headers: Mapping[str, str],
    body: bytes,
    trusted_hosts: Collection[str],
    env: Mapping[str, str],
) -> None:
    import urllib3  # This is imported late, because most gateways never push.

    url = urlsplit(endpoint)
    name, proxy = url.hostname or "", sockets.proxy_for(endpoint, env)
    headers = {**headers, "Host": url.netloc, "User-Agent": urllib3.util.SKIP_HEADER}
    # The request goes to the very address that was checked, so a second lookup cannot change it.
    for address in [name] if name in trusted_hosts else _public_addresses(name):
        direct = url._replace(netloc=joined(address, url.port or 443)).geturl()
        try:
            with _pool(url, proxy, env) as pool:
                answer = pool.request(
                    "POST", direct, body, headers=headers, redirect=False, preload_content=False
                )
                with contextlib.closing(answer):
                    return _check(name, answer)
        except (urllib3.exceptions.HTTPError, sockets.Unreachable) as error:
            cause = _cause(error)
            if isinstance(error, urllib3.exceptions.ReadTimeoutError):
                break  # The push may have arrived, and another address would repeat it.
    way = "" if proxy is None else " by way of the proxy"
    raise Undelivered(f"The push service {name} cannot be reached{way}: {cause}.")


def _public_addresses(name: str) -> list[str]:
    try:
        found = [str(each[4][0]) for each in socket.getaddrinfo(name, None, 0, socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        raise Undelivered(f"The address of the push service {name} cannot be found.") from None
    if not all(map(is_public, found)):
        message = f"Nothing was sent to {name}, because its address is not a public one."
        raise Undelivered(message, _TRUST_IT)
    return found


def _pool(url: SplitResult, proxy: str | None, env: Mapping[str, str]) -> "urllib3.PoolManager":
    import urllib3

    context = sockets.trust_for(url.geturl(), env).get("ssl") or ssl.create_default_context()
    options: dict[str, Any] = {
        "ssl_context": context,
        "server_hostname": url.hostname,
        "timeout": _TIMEOUT_S,
        "retries": False,
    }
    if proxy is None:
        return urllib3.PoolManager(**options)
    login = urllib3.util.parse_url(proxy).auth
    headers = urllib3.make_headers(proxy_basic_auth=unquote(login) if login else None)
    return urllib3.ProxyManager(proxy, proxy_headers=headers, **options)


def _check(name: str, answer: "urllib3.BaseHTTPResponse") -> None:
    import urllib3

    if 200 <= answer.status < 300:
        return
    if answer.status in (404, 410):
        message = f"The push service {name} says that the subscription has ended."
        raise Undelivered(message, "turn notifications on again", is_gone=True)
    retry_after_s, why = 0.0, ""
    with contextlib.suppress(urllib3.exceptions.HTTPError, ValueError, OverflowError):
        retry_after_s = min(urllib3.Retry().get_retry_after(answer) or 0, _RETRY_AFTER_S_MAX)
        said = answer.read(_ANSWER_BYTES_MAX, decode_content=False)
        # Apple names its reason in one word. Nothing else of a stranger's answer is repeated.
        if reason := re.search(rb'"reason": ?"([A-Za-z]{1,40})"', said):
            why = f" ({reason[1].decode()})"
    message = f"The push service {name} answered with HTTP status {answer.status}{why}."
    if answer.status in (401, 403):
        fix = "turn notifications off and on, or set push_contact under [web] on the host"
        raise Undelivered(message, fix)
    raise Undelivered(message, retry_after_s=retry_after_s)


def _cause(error: BaseException) -> str:
    """Words the failure that lies under the library's own exceptions."""
    match error:
        case sockets.Unreachable():
            return str(error)
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message})"
        case TimeoutError():
            return f"nothing answered within {_TIMEOUT_S:g} s"
        case ConnectionRefusedError():
            return "nothing listens there"
        case OSError():
            return error.strerror or "the connection was refused or broke"
    inner = error.__cause__ or error.__context__
    return _cause(inner) if inner else f"the request failed ({type(error).__name__})"
