"""What a test puts beside the gateway, or in front of it. All of it listens on loopback."""

import contextlib
import socket
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.support.proxies import serving
from tests.support.remote import free_port
from tests.support.tools import tool
from tests.support.waiting import until

HOST_NAME = "host.test"  # The browser takes every name under .test to be 127.0.0.1.


class Site:
    """Serves a folder with no security headers, and notes each path that is asked for."""

    def __init__(self, folder):
        self.folder, self.asked = folder, []
        folder.mkdir()

    def __enter__(self):
        asked = self.asked

        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *_):
                asked.append(self.path)

        self._server = ThreadingHTTPServer(
            ("127.0.0.1", 0), partial(Handler, directory=self.folder)
        )
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Network:
    """A TCP proxy. While `up` or `down` is cleared, bytes wait in it and nothing is closed."""

    def __init__(self, target_port, closing):
        self.up, self.down = threading.Event(), threading.Event()
        self._target, self._sockets = ("127.0.0.1", target_port), set()
        self.resume()
        self.port = closing.enter_context(serving(self._join))
        closing.callback(self.reset)

    def pause(self):
        self.up.clear()
        self.down.clear()

    def resume(self):
        self.up.set()
        self.down.set()

    def reset(self):
        """Drops every connection with the bytes that wait in it, and lets new ones through."""
        _shut_down(*self._sockets)
        self.resume()

    def _join(self, near):
        with socket.create_connection(self._target) as far:
            self._sockets |= {near, far}
            back = threading.Thread(target=_copy, args=(far, near, self.down), daemon=True)
            back.start()
            _copy(near, far, self.up)
            back.join()


def _copy(source, sink, flowing):
    with contextlib.suppress(OSError):
        while (data := source.recv(65536)) and flowing.wait():
            sink.sendall(data)
    flowing.wait()
    _shut_down(source, sink)


def _shut_down(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def caddy(folder, certificate, gateway_port):
    """Puts the gateway under /nucleic/ with TLS, as the guide does. Gives the port."""
    port = free_port()
    folder.mkdir()
    (folder / "Caddyfile").write_text(f"""{{
    admin off
    auto_https off
    skip_install_trust
}}
https://{HOST_NAME}:{port} {{
    bind 127.0.0.1
    tls {certificate} {certificate.with_suffix(".key")}
    handle_path /nucleic/* {{
        reverse_proxy 127.0.0.1:{gateway_port}
    }}
}}
""")

    def is_listening():
        assert process.poll() is None, "Caddy has exited."
        with socket.socket() as trial:
            return trial.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([tool("caddy"), "run"], cwd=folder, env={"HOME": folder}) as process:
        try:
            until(is_listening, "Caddy to listen")
            yield port
        finally:
            process.kill()
