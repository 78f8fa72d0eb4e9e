"""Pushes to one device. Each has a thread, so a slow push service delays no other device."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from nucleic.store.config.user_config import Config
from nucleic.store.home import Home
from nucleic.sync.pairing import devices
from nucleic.sync.push import delivery, messages, subscriptions
from nucleic.sync.push.messages import Mark
from nucleic.sync.push.posting import Undelivered
from nucleic.sync.push.progress import DeviceProgress, Subjects
from nucleic.sync.push.subscriptions import Subscription
from nucleic.telemetry.log import log_failure


@dataclass(frozen=True)
class Pace:
    gather_s: float = 5.0  # After a push, further news is gathered for this long.
    retries_s: tuple[float, ...] = (1, 2, 4, 8, 16, 32, 64)


@dataclass(frozen=True)
class Surroundings:
    home: Home
    config: Callable[[], Config]
    environment: Callable[[], Mapping[str, str]]
    pace: Pace

    def active_subscription(self, device_id: str) -> Subscription | None:
        if self.config().web.push and devices.with_id(self.home, device_id) is not None:
            return subscriptions.find(self.home, device_id)
        return None


class Sender:
    """It keeps no queue. Each attempt works out afresh what the device has yet to be told."""

    def __init__(self, around: Surroundings, device_id: str, subscription: Subscription) -> None:
        self.subscription = subscription
        self._around, self._id = around, device_id
        self._progress = DeviceProgress(around.home, device_id)
        self._subjects: Subjects | None = None
        self._failures = 0
        self._given_up: dict[str, Mark] = {}
        self._woken, self._stopped = threading.Event(), threading.Event()
        self.thread = threading.Thread(target=self._run, name=f"push-{device_id}", daemon=True)
        self.thread.start()

    def consider(self, subjects: Subjects) -> None:
        if subjects is not self._subjects:
            self._subjects = subjects
            self._woken.set()

    def stop(self) -> None:
        self._stopped.set()
        self._woken.set()

    def _run(self) -> None:
        while self._woken.wait() and not self._stopped.is_set():
            self._woken.clear()
            try:
                pause_s = self._push_what_is_due(self._subjects) if self._subjects else 0
            except Undelivered as failure:
                pause_s = max(self._retry_s(), failure.retry_after_s)
            except Exception as error:  # A fault here must not end the devices' links.
                log_failure(error)
                pause_s = self._retry_s()
            if self._stopped.wait(pause_s):
                return

    def _push_what_is_due(self, subjects: Subjects) -> float:
        """Returns how long to wait before the next push."""
        home, config = self._around.home, self._around.config()
        due = self._progress.due(subjects, config.notify.on)
        if due.marks.items() <= self._given_up.items():
            self._failures = 0
            return 0
        env = self._around.environment()
        # This is read just before each attempt, so that a revocation takes effect at once.
        if self._around.active_subscription(self._id) != self.subscription:
            self.stop()
            return 0
        if self._failures == len(self._around.pace.retries_s):
            # This is the last attempt. If it fails, this news goes out only with later news.
            self._given_up = due.marks
        push = messages.merged(delivery.host_id(home), due.news)
        delivery.deliver(home, self._id, self.subscription, push, config.web, env)
        self._progress.advance(due.marks, subjects)
        self._failures, self._given_up = 0, {}
        return self._around.pace.gather_s

    def _retry_s(self) -> float:
        pace = self._around.pace
        if self._failures == len(pace.retries_s):
            self._failures = 0
            return pace.gather_s
        self._failures += 1
        self._woken.set()
        return pace.retries_s[self._failures - 1]
