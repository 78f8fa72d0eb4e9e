"""What a device may ask about itself, whatever its scope."""

import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pydantic import ValidationError

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.model import Json
from nucleic.store import push_problems
from nucleic.store.config.user_config import LiveConfig, load_config
from nucleic.store.home import Home
from nucleic.sync.pairing import devices, keystore
from nucleic.sync.push import delivery, messages, progress, subscriptions
from nucleic.sync.push.posting import Undelivered
from nucleic.telemetry.log import log

NAMES = ("device", "subscribe", "unsubscribe", "test_push", "unpair")


@dataclass(frozen=True, kw_only=True)
class OwnDevice:
    id: str
    name: str
    paired_at: str
    host_name: str
    push_allowed: bool
    push_endpoint: str | None
    push_problem: str | None


class DeviceRequests:
    def __init__(
        self, home: Home, device_id: str, environment: Callable[[], Mapping[str, str]]
    ) -> None:
        self._home, self._id, self._environment = home, device_id, environment

    def answer(self, name: str, args: Json) -> OwnDevice | None:
        with keystore.explained(self._home):
            if (device := devices.with_id(self._home, self._id)) is None:
                message = f"Only a paired device can ask for {name}, and none over SSH is paired."
                raise NucleicError("not_paired", message, "pair this device", Exit.REFUSED)
            match name:
                case "device":
                    return self._describe(device)
                case "subscribe":
                    self._subscribe(_target(args))
                case "unsubscribe":
                    subscriptions.remove(self._home, self._id)
                case "test_push":
                    self._test_push()
                case "unpair":
                    devices.remove(self._home, device)
                    log("device_unpaired", "sync", id=device.id)
        return None

    def _describe(self, device: devices.Paired) -> OwnDevice:
        subscription = subscriptions.find(self._home, self._id)
        return OwnDevice(
            id=device.id,
            name=device.name,
            paired_at=device.paired_at,
            host_name=socket.gethostname().partition(".")[0],
            push_allowed=LiveConfig(self._home)().web.push,
            push_endpoint=subscription.endpoint if subscription else None,
            push_problem=push_problems.of(self._home, self._id),
        )

    def _subscribe(self, target: subscriptions.Target) -> None:
        subscriptions.save(self._home, self._id, target, lambda: progress.so_far(self._home))
        if devices.is_revoked(self._home, self._id):  # That may have happened meanwhile.
            subscriptions.remove(self._home, self._id)

    def _test_push(self) -> None:
        settings = load_config(self._home).web
        if not settings.push:
            message, fix = "The host has turned pushes off.", "set push = true under [web] there"
            raise NucleicError("push_off", message, fix, Exit.REFUSED)
        if (subscription := subscriptions.find(self._home, self._id)) is None:
            message = "This device has not subscribed to pushes."
            raise NucleicError("not_subscribed", message, "turn notifications on")
        push = messages.Push(kind="test", host=delivery.host_id(self._home))
        try:
            delivery.deliver(
                self._home, self._id, subscription, push, settings, self._environment()
            )
        except Undelivered as failure:
            raise NucleicError("push_failed", str(failure), failure.fix) from None


def _target(args: Json) -> subscriptions.Target:
    try:
        return subscriptions.Target.model_validate(args)
    except ValidationError as error:
        fault = error.errors()[0]
        why = fault.get("ctx", {}).get("error", "it should be given, as text")
        message = f"The subscription was not saved, because of its {fault['loc'][0]}: {why}."
        raise NucleicError("bad_argument", message, "subscribe again", Exit.USAGE) from None
