"""A push service on loopback, and the browser's half of a subscription.

It opens pushes (RFC 8291) and checks their tokens (RFC 8292) with `cryptography` alone, so it
shares no code with the host.

    with PushService(folder) as service:
        host.env |= service.env                 # Before the service starts, or `pair` runs.
        host.configure(service.config)
        subscriber = service.subscriber()       # Send `subscriber.arguments` with `subscribe`.
        [push] = subscriber.until_pushes(1)
"""

import base64
import hmac
import json
import os
import re
import threading
import time
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tests.support.proxies import tls_proxy
from tests.support.waiting import PATIENCE_S, until

CURVE = ec.SECP256R1()


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decoded(text):
    return base64.urlsafe_b64decode(text + "==")


def private_key(text):
    return ec.derive_private_key(int.from_bytes(decoded(text)), CURVE)


def point(key):
    form = serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
    return key.public_key().public_bytes(*form)


def _derived(salt, secret, info, size):
    """HKDF with SHA-256, for at most one block."""
    return hmac.digest(hmac.digest(salt, secret, "sha256"), info + b"\1", "sha256")[:size]


def decrypt(body, key, auth):
    """Opens an aes128gcm body with the browser's private key and its authentication secret."""
    salt, record_size, sender, record = body[:16], body[16:20], body[21:86], body[86:]
    assert body[20] == len(sender) and len(record) <= int.from_bytes(record_size)
    shared = key.exchange(ec.ECDH(), ec.EllipticCurvePublicKey.from_encoded_point(CURVE, sender))
    secret = _derived(auth, shared, b"WebPush: info\0" + point(key) + sender, 32)
    cipher = AESGCM(_derived(salt, secret, b"Content-Encoding: aes128gcm\0", 16))
    nonce = _derived(salt, secret, b"Content-Encoding: nonce\0", 12)
    padded = cipher.decrypt(nonce, record, None).rstrip(b"\0")
    assert padded.endswith(b"\2")
    return padded[:-1]


def verify_token(authorization):
    """Checks a VAPID header's signature, and returns its claims and the signer's public key."""
    token, key = re.fullmatch(r"vapid t=([\w.-]+), ?k=([\w-]+)", authorization).groups()
    head, claims, signature = map(decoded, token.split("."))
    assert json.loads(head) == {"typ": "JWT", "alg": "ES256"} and len(signature) == 64
    der = utils.encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))
    signer = ec.EllipticCurvePublicKey.from_encoded_point(CURVE, decoded(key))
    signer.verify(der, token.rpartition(".")[0].encode(), ec.ECDSA(hashes.SHA256()))
    return json.loads(claims), decoded(key)


@dataclass
class Answer:
    status: int = 201
    headers: dict | None = None
    body: bytes = b""
    gate: threading.Event | None = None  # The answer is held back until this is set.


@dataclass
class Request:
    path: str
    headers: dict  # The names are in lower case.
    body: bytes
    status: int
    arrived_at: float


class Subscriber:
    """One subscription. A test that has a real page sets `signer` to the page's public key."""

    def __init__(self, origin):
        self.origin, self.path = origin, f"/send/{os.urandom(8).hex()}?v=1"
        self.key, self.auth = ec.generate_private_key(CURVE), os.urandom(16)
        vapid = ec.generate_private_key(CURVE)
        self.signer = point(vapid)
        self.arguments = {
            "endpoint": origin + self.path,
            "p256dh": encoded(point(self.key)),
            "auth": encoded(self.auth),
            "vapid_key": encoded(vapid.private_numbers().private_value.to_bytes(32)),
        }
        self.answers = deque()  # The next answers. After them, every push is accepted.
        self.requests = []

    def plaintext(self, request):
        """Checks a request as a push service would, and opens it as a browser would."""
        claims, signer = verify_token(request.headers["authorization"])
        assert signer == self.signer and claims["aud"] == self.origin
        assert 0 < claims["exp"] - time.time() <= 86400
        assert claims["sub"].startswith(("mailto:", "https://"))
        assert request.headers["host"] == self.origin.removeprefix("https://")
        assert request.headers["content-encoding"] == "aes128gcm"
        assert request.headers["ttl"].isdigit() and len(request.body) <= 4096
        return decrypt(request.body, self.key, self.auth)

    @property
    def pushes(self):
        """The messages that were accepted."""
        return [json.loads(self.plaintext(each)) for each in self.requests if each.status == 201]

    def until_pushes(self, count):
        until(lambda: len(self.pushes) >= count, lambda: f"{count} pushes, not {self.pushes}")
        return self.pushes

    def until_requests(self, count):
        until(lambda: len(self.requests) >= count, f"{count} requests")
        return self.requests


class PushService:
    def __init__(self, folder, name="localhost"):
        self.name, self.certificate = name, folder / f"push-{name}.pem"
        self.env = {"SSL_CERT_FILE": str(self.certificate)}
        self.config = f'[web]\npush_trusted_hosts = ["{name}"]\n'
        self.requests = []
        self._subscribers = {}

    def subscriber(self):
        subscriber = Subscriber(self.origin)
        self._subscribers[subscriber.path] = subscriber
        return subscriber

    def __enter__(self):
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                answer(self)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self._tls = tls_proxy(self._server.server_address[1], self.name, self.certificate)
        self.port = self._tls.__enter__()
        self.origin = f"https://{self.name}:{self.port}"
        return self

    def __exit__(self, *_):
        self._tls.__exit__(None, None, None)
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in handler.headers.items()}
        answer = Answer(404)
        if subscriber := self._subscribers.get(handler.path):
            answer = subscriber.answers.popleft() if subscriber.answers else Answer()
        request = Request(handler.path, headers, body, answer.status, time.monotonic())
        self.requests.append(request)
        if subscriber:
            subscriber.requests.append(request)
        if answer.gate:
            answer.gate.wait(PATIENCE_S)
        handler.send_response(answer.status)
        for name, value in {"Content-Length": len(answer.body), **(answer.headers or {})}.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(answer.body)
