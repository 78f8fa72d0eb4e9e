"""Answers each HTTP request at the gateway: with a file of the page, a refusal or a WebSocket."""

import re
from http import HTTPStatus
from pathlib import Path

from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from nucleic.core.errors import NucleicError
from nucleic.store.config.user_config import Config
from nucleic.store.page import built_folder
from nucleic.sync.web import files
from nucleic.sync.web.addresses import OwnAddresses

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "manifest-src 'self'; worker-src 'self'; "
    "connect-src 'self' wss: ws://127.0.0.1:* ws://localhost:*; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_ALWAYS = {
    "Connection": "close",
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(self), microphone=(), geolocation=()",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_UNKNOWN_HOST = (
    "Nucleic does not know this address as its own. To use it, set address under [sync] in "
    'config.toml on that machine, as in: address = "wss://NAME".'
)
_UNKNOWN_ORIGIN = (
    "Nucleic takes no connection from that site. If it serves your page, set url under [web] in "
    "config.toml on that machine."
)
# A proxy that strips a prefix sends /prefix and /prefix/ here alike, but the page's relative URLs
# work only from the second. Only the browser knows which it asked for, so this script checks.
_ADD_SLASH_NAME = "add-slash.js"
_ADD_SLASH = files.prepared(
    ".js",
    b'const folder = new URL(".", document.currentScript.src).pathname;\n'
    b'if (location.pathname + "/" === folder)\n'
    b"  location.replace(folder + location.search + location.hash);\n",
)


def is_upgrade(request: Request) -> bool:
    return "websocket" in _header(request, "Upgrade").lower()


def refusal_of_websocket(request: Request, own: OwnAddresses) -> Response | None:
    """Only browsers send an Origin, so any other device may use any name for the host."""
    origin, host = _header(request, "Origin"), _header(request, "Host")
    if "Origin" not in request.headers or own.has_origin(origin, host):
        return None
    return _sentence(HTTPStatus.FORBIDDEN, _UNKNOWN_ORIGIN)


def page_response(request: Request, own: OwnAddresses, config: Config) -> Response:
    method = getattr(request, "method", "GET")  # Older releases of the library pass on only GET.
    if not own.has_host(_header(request, "Host")):
        response = _sentence(HTTPStatus.FORBIDDEN, _UNKNOWN_HOST)
    elif method not in ("GET", "HEAD"):
        response = _sentence(HTTPStatus.METHOD_NOT_ALLOWED, "The page can only be read.")
        response.headers["Allow"] = "GET, HEAD"
    else:
        try:
            response = _from_folder(request, built_folder(config), own.prefixes)
        except NucleicError as error:
            text = f"{error.message} On that machine, {error.fix}."
            response = _sentence(HTTPStatus.SERVICE_UNAVAILABLE, text)
    if method == "HEAD":
        response.body = b""
    return response


def _from_folder(request: Request, folder: Path, prefixes: list[str]) -> Response:
    path = re.sub("/+", "/", request.path.partition("?")[0])
    if path in prefixes:
        return _response(HTTPStatus.FOUND, {"Location": f"{path}/", "Cache-Control": "no-store"})
    prefix = next((each for each in prefixes if path.startswith(f"{each}/")), "")
    name = path.removeprefix(f"{prefix}/") or "index.html"
    file = _ADD_SLASH if name == _ADD_SLASH_NAME else files.find(folder, name)
    if file is None:
        return _sentence(HTTPStatus.NOT_FOUND, "The page has no such file.")
    if path == "/" and prefixes:
        script = f'<script async src="{prefixes[0]}/{_ADD_SLASH_NAME}"></script></head>'
        file = files.prepared(".html", file.body.replace(b"</head>", script.encode(), 1))
    return _file_response(request, file, is_immutable=name.startswith("assets/"))


def _file_response(request: Request, file: files.File, *, is_immutable: bool) -> Response:
    headers = {
        "Cache-Control": "public, max-age=31536000, immutable" if is_immutable else "no-cache",
        "ETag": file.tag,
        "Vary": "Accept-Encoding",
    }
    if file.tag in _header(request, "If-None-Match"):
        return _response(HTTPStatus.NOT_MODIFIED, headers)
    headers["Content-Type"] = file.type
    if file.gzipped is not None and _accepts_gzip(request):
        return _response(HTTPStatus.OK, headers | {"Content-Encoding": "gzip"}, file.gzipped)
    return _response(HTTPStatus.OK, headers, file.body)


def _accepts_gzip(request: Request) -> bool:
    codings = _header(request, "Accept-Encoding").lower().replace(" ", "").split(",")
    return any(re.fullmatch(r"gzip(;q=[0.]*[1-9].*)?", coding) for coding in codings)


def _sentence(status: HTTPStatus, text: str) -> Response:
    headers = {"Content-Type": "text/plain; charset=utf-8", "Cache-Control": "no-store"}
    return _response(status, headers, f"{text}\n".encode())


def _response(status: HTTPStatus, headers: dict[str, str], body: bytes = b"") -> Response:
    length = {} if status == HTTPStatus.NOT_MODIFIED else {"Content-Length": str(len(body))}
    return Response(status.value, status.phrase, Headers(_ALWAYS | headers | length), body)


def _header(request: Request, name: str) -> str:
    return ", ".join(request.headers.get_all(name))
