"""Carries one plain HTTP request, and its response, through the proxy.

The connection closes after that, and whatever else the client sent is dropped. A second request,
which could name another host, therefore needs a new connection and is judged afresh.
"""

import contextlib
import re
import socket

import h11

from nucleic.core.limits import KIB, PROXY_HEAD_BYTES_MAX
from nucleic.processes.sandbox import proxy_streams
from nucleic.processes.sandbox.proxy_heads import Failure, destination_of, read_response
from nucleic.processes.sandbox.proxy_upstream import Upstream, refused_by_upstream

_READ_BYTES = 64 * KIB
_URL = re.compile(rb"http://([^/?#]*)([^#]*)", re.IGNORECASE)
_OF_ONE_CONNECTION = (b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")
# With Max-Forwards, a client could have the user's own proxy repeat the request and its login.
_NOT_PASSED_ON = (*_OF_ONE_CONNECTION, b"host", b"upgrade", b"te", b"trailer", b"max-forwards")
_JSON = re.compile(rb"^content-type:[^\n]*json", re.IGNORECASE | re.MULTILINE)


class Exchange:
    def __init__(self, client: socket.socket, received: bytes) -> None:
        """`received` holds at least the request's whole head."""
        self._client = client
        self._reader = h11.Connection(h11.SERVER, PROXY_HEAD_BYTES_MAX)
        self._reader.receive_data(received)
        try:
            request = self._reader.next_event()
        except h11.RemoteProtocolError:
            request = h11.NEED_DATA
        if not isinstance(request, h11.Request):
            raise Failure(400, "The request cannot be read as HTTP/1.1.")
        if (url := _URL.fullmatch(request.target)) is None or request.method.upper() == b"TRACE":
            raise Failure(400, "This proxy takes CONNECT, and requests for a whole http:// URL.")
        names = {name for name, _ in request.headers}
        self._is_chunked = b"transfer-encoding" in names
        if self._is_chunked and (b"content-length" in names or request.http_version != b"1.1"):
            # The next server could disagree about where the body ends, and find a request in it.
            raise Failure(400, "The length of the request's body is ambiguous.")
        self._request = request
        self._path = url[2] if url[2].startswith(b"/") else b"/" + url[2]
        self.destination = destination_of(url[1], 80)

    def carry_out(self, server: socket.socket, upstream: Upstream | None) -> None:
        server.sendall(self._head_for(upstream))
        with proxy_streams.alongside(lambda: self._upload(server), self._client, server):
            try:
                self._pass_heads(server, upstream)
            except Failure as failure:
                self._client.sendall(failure.response)
                self._client.shutdown(socket.SHUT_WR)
            else:
                proxy_streams.copy(server, self._client)

    def _head_for(self, upstream: Upstream | None) -> bytes:
        """The URL and Host are written anew, so that they name the host that was judged."""
        request, host = self._request, self.destination.authority.removesuffix(":80").encode()
        target = b"http://" + host + self._path if upstream else self._path
        lines = [b"%s %s HTTP/%s\r\n" % (request.method, target, request.http_version)]
        lines += [b"Host: %s\r\n" % host, upstream.login_header if upstream else b""]
        headers = request.headers.raw_items()
        lines += [b"%s: %s\r\n" % each for each in headers if each[0].lower() not in _NOT_PASSED_ON]
        return b"".join(lines) + b"Connection: close\r\n\r\n"

    def _upload(self, server: socket.socket) -> None:
        with contextlib.suppress(OSError, h11.RemoteProtocolError):
            while not isinstance(event := self._reader.next_event(), h11.EndOfMessage):
                if isinstance(event, h11.Data):
                    data = bytes(event.data)
                    server.sendall(
                        b"%x\r\n%s\r\n" % (len(data), data) if self._is_chunked else data
                    )
                else:
                    self._reader.receive_data(self._client.recv(_READ_BYTES))
            if self._is_chunked:
                server.sendall(b"0\r\n\r\n")
            while self._client.recv(_READ_BYTES):
                pass
        with contextlib.suppress(OSError):
            server.shutdown(socket.SHUT_WR)

    def _pass_heads(self, server: socket.socket, upstream: Upstream | None) -> None:
        status, head, rest = read_response(server, None)
        while status < 200:  # Such as 100 Continue, which the real response follows.
            self._client.sendall(head)
            status, head, rest = read_response(server, None, rest)
        if upstream and status == 407:
            raise refused_by_upstream(status)
        if upstream and upstream.login_header and status >= 400 and not _JSON.search(head):
            text = f"The status is {status}. Its page is withheld, as it may quote a proxy's login."
            raise Failure(status, text)
        lines = filter(None, head.splitlines())
        kept = [line for line in lines if line.partition(b":")[0].lower() not in _OF_ONE_CONNECTION]
        self._client.sendall(b"\r\n".join([*kept, b"Connection: close", b"", rest]))
