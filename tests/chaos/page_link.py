"""A device that reaches the gateway as the page does, over a link that can be cut."""

import contextlib
import socket
import threading

from nucleic.sync import Remotes
from tests.sandbox.servers import read_head
from tests.support.proxies import serving
from tests.support.remote import Laptop, free_port


class PageLink:
    """It pairs by the link of `nucleic web`, and dials that port with a browser's Origin."""

    def __init__(self, nucleic, stack):
        self._port, self._open = free_port(), set()
        link = Remotes(env=nucleic.env).serve_page(port=self._port, repo=nucleic.repo)
        browser = Laptop(nucleic, stack, "browser")
        browser.remotes.add_host("work", link.url)
        browser.rewrite_host(addresses=[f"ws://127.0.0.1:{stack.enter_context(self._serving())}"])
        self.client = browser.connect()

    def cut(self):
        """Returns whether there was a connection to cut."""
        connections = list(self._open)
        _shut(*connections)
        return bool(connections)

    def _serving(self):
        def join(near):
            with socket.create_connection(("127.0.0.1", self._port)) as far:
                for each in (near, far):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                far.sendall(read_head(near)[:-2] + origin)
                self._open.add(near)
                upward = threading.Thread(target=_copy, args=(near, far), daemon=True)
                upward.start()
                _copy(far, near)
                self._open.discard(near)
                upward.join()

        origin = b"Origin: http://127.0.0.1:%d\r\n\r\n" % self._port
        return serving(join)


def _copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    _shut(source, target)


def _shut(*connections):
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
