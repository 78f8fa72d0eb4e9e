"""Servers on loopback that stand for the outside world."""

import base64
import contextlib
import re
import socket

from tests.support.proxies import serving

LOGIN = b"Basic " + base64.b64encode(b"ann:s3cret/@")


def read_head(connection):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (more := connection.recv(1)):
        head += more
    return head


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 20), b""))


def respond(connection, body, status=b"200 OK", kind=b"text/html"):
    head = b"HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n" % (status, kind, len(body))
    connection.sendall(head + b"Connection: close\r\n\r\n" + body)


@contextlib.contextmanager
def company_proxy(pages=None, tls=None):
    """A proxy with a login, which serves `pages` by itself under any name, so no name needs DNS.

    It gives the variables that name it, and a list of the HOST and PATH of each page served.
    Like some real proxies, it quotes the request in its error pages.
    """
    served = []

    def serve(connection, head):
        path = re.sub(r"^http://[^/]*", "", head.split()[1].decode())
        host = re.search(r"(?im)^host: (\S+)", head.decode())[1]
        if (body := b"reached" if pages is None else pages.get(path)) is None:
            return respond(connection, head, b"404 Not Found")
        served.append(host + path)
        kind = b"application/json" if body.startswith(b"{") else b"text/html"
        return respond(connection, body, kind=kind)

    def handle(near):
        if LOGIN not in (head := read_head(near)):
            respond(near, head, b"407 Proxy Authentication Required")
        elif not head.startswith(b"CONNECT"):
            serve(near, head)
        else:
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            is_secure = head.split()[1].endswith(b":443") and tls is not None
            with tls.wrap_socket(near, server_side=True) if is_secure else near as tunnel:
                if inner := read_head(tunnel):
                    serve(tunnel, inner)

    with serving(handle) as port:
        address = f"http://ann:s3cret%2F%40@127.0.0.1:{port}"
        yield {"HTTP_PROXY": address, "https_proxy": address}, served


def web_server(body):
    def handle(near):
        read_head(near)
        respond(near, body)

    return serving(handle)


def fetch(address, port):
    """Returns the whole response, or nothing if the connection fails."""
    with contextlib.suppress(OSError), socket.create_connection((address, port), 30) as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return read_all(connection)
    return b""
