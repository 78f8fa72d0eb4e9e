"""A forward proxy and a TLS proxy on loopback. Whatever name is asked for, they go to loopback."""

import contextlib
import datetime
import socket
import socketserver
import ssl
import threading
from select import select

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@contextlib.contextmanager
def serving(handle):
    """Gives the port."""

    def quietly(near, *_):
        with contextlib.suppress(OSError):
            handle(near)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), quietly, False) as server:
        server.daemon_threads = True
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def connect_proxy(asked, credentials):
    """Notes each HOST:PORT in `asked`."""

    def handle(near):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (more := near.recv(4096)):
            head += more
        if credentials not in head:
            near.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            return
        asked.append(target := head.split()[1].decode())
        near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        splice(near, int(target.rpartition(":")[2]))

    return serving(handle)


def write_certificate(name, certificate_file):
    """The certificate is signed by its own key. Returns the file of that key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.timedelta(1)
    draft = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
    pem, key_file = serialization.Encoding.PEM, certificate_file.with_suffix(".key")
    certificate_file.write_bytes(draft.sign(key, hashes.SHA256()).public_bytes(pem))
    plainly = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    key_file.write_bytes(key.private_bytes(pem, *plainly))
    return key_file


def tls_proxy(port, name, certificate_file):
    """Writes its certificate to that file."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate_file, write_certificate(name, certificate_file))

    def handle(near):
        with context.wrap_socket(near, server_side=True) as secure:
            splice(secure, port)

    return serving(handle)


def splice(near, port):
    with socket.create_connection(("127.0.0.1", port)) as far:
        while True:
            for source in select([near, far], [], [])[0]:
                if not (data := source.recv(65536)):  # More than any TLS record holds.
                    return
                (far if source is near else near).sendall(data)
