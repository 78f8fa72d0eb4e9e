"""Stands in for a vendor's own hosts, as an upstream proxy on loopback that ends TLS itself."""

import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.proxies import serving, splice, write_certificate


@contextlib.contextmanager
def vendor_hosts(folder, ports):
    """`ports` maps each host to a plain server on loopback. Gives the variables that lead there."""
    contexts, bundle = {}, folder / "vendor-roots.pem"
    for host in ports:
        certificate = folder / f"{host}.pem"
        contexts[host] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        contexts[host].load_cert_chain(certificate, write_certificate(host, certificate))
    bundle.write_text("".join((folder / f"{host}.pem").read_text() for host in ports))

    def handle(near):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (more := near.recv(4096)):
            head += more
        host = head.decode().partition(" ")[2].partition(":")[0]
        if host not in ports:
            near.sendall(b"HTTP/1.1 502 Bad Gateway\r\n\r\n")
            return
        near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with contexts[host].wrap_socket(near, server_side=True) as secure:
            splice(secure, ports[host])

    with serving(handle) as port:
        trust = dict.fromkeys(("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"), str(bundle))
        yield trust | {"HTTPS_PROXY": f"http://127.0.0.1:{port}", "NO_PROXY": "127.0.0.1"}


@contextlib.contextmanager
def answering(answer):
    """Serves the JSON that `answer(path, body)` returns, or 404 for None. Gives the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            found = answer(self.path, self.rfile.read(int(self.headers["Content-Length"] or 0)))
            body = json.dumps(found or {}).encode()
            self.send_response(404 if found is None else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.do_POST()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
