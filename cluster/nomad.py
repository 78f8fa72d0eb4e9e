"""A small client of Nomad's HTTP API, set up from the variables that Nomad's own CLI reads."""

import json
import socket
import ssl
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import urllib3
from urllib3.connection import HTTPConnection

from nucleic.core.errors import Exit, NucleicError

UNREACHABLE = "nomad_unreachable"
DENIED = "nomad_denied"
TLS_FAILED = "nomad_tls"
REFUSED = "nomad_refused"

_DEFAULT_ADDRESS = "http://127.0.0.1:4646"
_CONNECT_S = 2.0
_READ_S = 8.0  # A server without a leader holds a request for 5 s before it says so.
_CONNECTIONS_MAX = 16
_QUOTED_CHARS_MAX = 300
_TLS_FIX = "check NOMAD_CACERT, NOMAD_CLIENT_CERT, NOMAD_CLIENT_KEY and NOMAD_TLS_SERVER_NAME"


class Nomad:
    """Use it in a `with` block. Threads may share it.

    `needs` is the ACL capability that a call takes, which the error names if it is refused.
    """

    def __init__(self, env: Mapping[str, str]) -> None:
        self.namespace = env.get("NOMAD_NAMESPACE") or "default"
        self._query = {"namespace": self.namespace}
        if region := env.get("NOMAD_REGION"):
            self._query["region"] = region
        self._pool, self._address, login = _pool_for(env)
        login = env.get("NOMAD_HTTP_AUTH") or login
        self._headers = {"Content-Type": "application/json"}
        if login:
            self._headers |= urllib3.make_headers(basic_auth=login + ":" * (":" not in login))
        if token := env.get("NOMAD_TOKEN", "").strip():
            if not (token.isascii() and token.isprintable()):
                raise _bad_setting("NOMAD_TOKEN is not a token", "set it to a token's secret id")
            self._headers["X-Nomad-Token"] = token

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def get(self, path: str, needs: str, /, **query: str) -> Any:
        """Returns None if there is no such thing."""
        return self._call("GET", path, needs, query)

    def post(self, path: str, needs: str, body: Mapping[str, Any]) -> Any:
        return self._call("POST", path, needs, {}, json.dumps(body).encode())

    def delete(self, path: str, needs: str, **query: str) -> Any:
        return self._call("DELETE", path, needs, query)

    def await_evaluation(self, evaluation_id: str, patience_s: float) -> Any:
        """Returns the evaluation once the scheduler has dealt with it, or when time is up."""
        deadline, path = time.monotonic() + patience_s, f"evaluation/{evaluation_id}"
        found = self.get(path, "read-job")
        while found and found["Status"] == "pending":
            if (left_s := min(deadline - time.monotonic(), _READ_S / 2)) < 0.01:
                break
            wait = f"{left_s * 1000:.0f}ms"
            found = self.get(path, "read-job", index=str(found["ModifyIndex"]), wait=wait)
        return found

    def _call(
        self, method: str, path: str, needs: str, query: dict[str, str], body: bytes | None = None
    ) -> Any:
        try:
            response = self._pool.urlopen(
                method,
                f"/v1/{path}?{urlencode(self._query | query)}",
                body,
                self._headers,
                retries=False,
                redirect=False,  # The token goes to this address only.
                timeout=urllib3.Timeout(connect=_CONNECT_S, read=_READ_S),
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._failure(error) from None
        if response.status == 404:
            return None
        if response.status != 200:
            raise self._refusal(response.status, response.data.decode(errors="replace"), needs)
        try:
            return json.loads(response.data or b"null")
        except ValueError:
            raise self._unreachable("what answered is not Nomad") from None

    def _failure(self, error: Exception) -> NucleicError:
        causes = (error, *error.args)
        if tls := next((each for each in causes if isinstance(each, ssl.SSLError)), None):
            cause = getattr(tls, "verify_message", None) or tls.reason or "the connection broke"
            return self._tls_failure(cause.lower().replace("_", " ").rstrip("."))
        if isinstance(error, urllib3.exceptions.SSLError):
            return self._tls_failure("its certificate is for another name")
        if isinstance(error, urllib3.exceptions.NewConnectionError):
            return self._unreachable(getattr(error.__cause__, "strerror", None) or "no connection")
        if isinstance(error, urllib3.exceptions.TimeoutError):
            return self._unreachable("it did not answer in time")
        return self._unreachable("the connection broke")

    def _refusal(self, status: int, text: str, needs: str) -> NucleicError:
        said = " ".join(text.split())[:_QUOTED_CHARS_MAX].rstrip(".")
        if status in (401, 403) or "Permission denied" in said or "ACL token" in said:
            return self._denial(status, said, needs)
        if "HTTP request to an HTTPS server" in said:
            return self._tls_failure("it takes only TLS", "begin NOMAD_ADDR with https://")
        if status in (429, 502, 503, 504) or "No cluster leader" in said or "no servers" in said:
            return self._unreachable(said or f"HTTP status {status}")
        return NucleicError(REFUSED, f"Nomad refused: {said}.", "correct that, and try again")

    def _denial(self, status: int, said: str, needs: str) -> NucleicError:
        right = (
            'node { policy = "read" }'
            if needs == "node:read"
            else f"the capability {needs} in the namespace {self.namespace}"
        )
        fix = f"set NOMAD_TOKEN to a token whose policy has {right}"
        if status == 401:
            cause, fix = "it asks for a login", "set NOMAD_HTTP_AUTH to USER:PASSWORD"
        elif "X-Nomad-Token" not in self._headers:
            cause = f"NOMAD_TOKEN is not set, and this takes {right}"
        elif "ACL token" in said:
            cause = "the token in NOMAD_TOKEN is unknown or has expired"
        else:
            cause = f"the token in NOMAD_TOKEN lacks {right}, or is not valid"
        return NucleicError(DENIED, f"Nomad denied access: {cause}.", fix, Exit.REFUSED)

    def _tls_failure(self, cause: str, fix: str = _TLS_FIX) -> NucleicError:
        message = f"No secure connection to Nomad at {self._address} was made: {cause}."
        return NucleicError(TLS_FAILED, message, fix)

    def _unreachable(self, cause: str) -> NucleicError:
        message = f"Nomad cannot be reached at {self._address}: {cause[:1].lower()}{cause[1:]}."
        return NucleicError(UNREACHABLE, message, "check NOMAD_ADDR, and try: nomad status")


class _UnixConnection(HTTPConnection):
    def __init__(self, *args: Any, socket_path: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self._socket_path = socket_path

    def _new_conn(self) -> socket.socket:
        opened = socket.socket(socket.AF_UNIX)
        try:
            opened.settimeout(_CONNECT_S)
            opened.connect(self._socket_path)
        except OSError as error:
            opened.close()
            raise urllib3.exceptions.NewConnectionError(self, "no connection") from error
        return opened


class _UnixPool(urllib3.HTTPConnectionPool):
    ConnectionCls = _UnixConnection


def _pool_for(env: Mapping[str, str]) -> tuple[urllib3.HTTPConnectionPool, str, str | None]:
    """Returns the connections, the address without any login, and that login."""
    address = env.get("NOMAD_ADDR") or _DEFAULT_ADDRESS
    if address.startswith("unix://"):
        path = address.removeprefix("unix://")
        return _UnixPool("localhost", maxsize=_CONNECTIONS_MAX, socket_path=path), address, None
    try:
        url = urllib3.util.parse_url(address)
    except ValueError:
        url = urllib3.util.Url()
    if url.scheme not in ("http", "https") or not url.host:
        raise _bad_setting("NOMAD_ADDR is not a URL", f"set it to one such as {_DEFAULT_ADDRESS}")
    options = _tls_options(env) if url.scheme == "https" else {}
    shown = f"{url.scheme}://{url.netloc}"
    return urllib3.connection_from_url(shown, maxsize=_CONNECTIONS_MAX, **options), shown, url.auth


def _tls_options(env: Mapping[str, str]) -> dict[str, Any]:
    file, folder = env.get("NOMAD_CACERT") or None, env.get("NOMAD_CAPATH") or None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if file:
            context.load_verify_locations(file)
        elif folder:
            # OpenSSL finds only hashed names in a folder, while Nomad reads every file there.
            for path in _files_in(folder):
                context.load_verify_locations(path)
        else:
            context.load_default_certs()
    except OSError:
        name = "NOMAD_CACERT" if file else "NOMAD_CAPATH"
        raise _bad_setting(f"{name} does not lead to certificates", _TLS_FIX) from None
    if certificate := env.get("NOMAD_CLIENT_CERT"):
        try:
            context.load_cert_chain(certificate, env.get("NOMAD_CLIENT_KEY") or None, password="")
        except OSError:
            cause = "NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY are not a certificate and its key"
            raise _bad_setting(cause, _TLS_FIX) from None
    options = {"ssl_context": context, "server_hostname": env.get("NOMAD_TLS_SERVER_NAME") or None}
    if env.get("NOMAD_SKIP_VERIFY", "").lower() in ("1", "t", "true"):
        context.check_hostname = False
        warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
        return options | {"cert_reqs": ssl.CERT_NONE, "assert_hostname": False}
    return options


def _files_in(folder: str) -> list[Path]:
    return [path for path in Path(folder).iterdir() if path.is_file()]


def _bad_setting(cause: str, fix: str) -> NucleicError:
    return NucleicError("nomad_settings", f"Nomad was not asked, because {cause}.", fix)
