"""The keys of a subscription, which are base64url. Each reader raises ValueError for a bad one."""

import base64
import re

from cryptography.hazmat.primitives.asymmetric import ec


def auth_secret(text: str) -> bytes:
    return _decoded(text, 16)


def public_key(text: str) -> ec.EllipticCurvePublicKey:
    point = _decoded(text, 65)
    try:
        return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
    except ValueError:
        raise ValueError("it should be a P-256 public key") from None


def private_key(text: str) -> ec.EllipticCurvePrivateKey:
    number = int.from_bytes(_decoded(text, 32))
    try:
        return ec.derive_private_key(number, ec.SECP256R1())
    except ValueError:
        raise ValueError("it should be a P-256 private key") from None


def _decoded(text: str, size: int) -> bytes:
    if not re.fullmatch(rf"[A-Za-z0-9_-]{{{(4 * size + 2) // 3}}}", text):
        raise ValueError(f"it should be {size} bytes in base64url, without padding")
    return base64.urlsafe_b64decode(f"{text}==")
