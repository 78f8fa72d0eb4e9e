"""Encrypts one push (RFC 8291), signs it (VAPID, RFC 8292), sends it and records how that went."""

import functools
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric import ec

from nucleic.store.config.user_config import WebConfig
from nucleic.store.home import Home
from nucleic.sync.pairing import devices, keystore
from nucleic.sync.push import keys, posting, subscriptions
from nucleic.sync.push.messages import Push
from nucleic.sync.push.subscriptions import Subscription
from nucleic.sync.transport.cipher import public_key
from nucleic.telemetry.log import log

_HOUR_S = 3600
_TOKEN_LIFE_HOURS = 12
# Every push has the same headers, because one that varied would show the push service its kind.
# There is no Topic, since a later push would then replace a request that was not delivered yet.
_HEADERS = {
    "Content-Encoding": "aes128gcm",
    "Content-Type": "application/octet-stream",
    "TTL": str(12 * _HOUR_S),
    "Urgency": "high",
}


def host_id(home: Home) -> str:
    return devices.id_of(public_key(keystore.key(home, "host")))


def deliver(
    home: Home,
    id: str,
    subscription: Subscription,
    push: Push,
    settings: WebConfig,
    env: Mapping[str, str],
) -> None:
    """Makes one attempt, and raises `Undelivered` if it fails."""
    origin = f"https://{urlsplit(subscription.endpoint).netloc.lower().removesuffix(':443')}"
    hour = int(time.time() // _HOUR_S)
    headers = _HEADERS | _signed(subscription.vapid_key, origin, settings.push_contact, hour)
    body = _encrypted(push, subscription)
    try:
        posting.post(subscription.endpoint, headers, body, settings.push_trusted_hosts, env)
    except posting.Undelivered as failure:
        log("push_failed", "sync", id=id)
        subscriptions.record_outcome(home, id, subscription, str(failure), is_gone=failure.is_gone)
        raise
    log("push_sent", "sync", id=id, kind=push.kind, count=push.count)
    subscriptions.record_outcome(home, id, subscription, None)


def _encrypted(push: Push, subscription: Subscription) -> bytes:
    import http_ece  # The libraries are imported late, because most gateways never push.

    body: bytes = http_ece.encrypt(
        push.plaintext,
        private_key=ec.generate_private_key(ec.SECP256R1()),
        dh=keys.public_key(subscription.p256dh),
        auth_secret=keys.auth_secret(subscription.auth),
    )
    return body


@functools.lru_cache(maxsize=64)
def _signed(vapid_key: str, origin: str, contact: str, hour: int) -> dict[str, str]:
    """The result is reused for an hour, because Apple asks that tokens change no more often."""
    from py_vapid import Vapid

    # The config has checked the contact, and the library's check refuses a URL with a path.
    signer = Vapid(keys.private_key(vapid_key), conf={"no-strict": True})
    expiry = (hour + _TOKEN_LIFE_HOURS) * _HOUR_S
    return dict(signer.sign({"aud": origin, "sub": contact, "exp": expiry}))
