"""Keeps a `Sender` for each subscribed device, and tells them of sessions and workflows."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping

from nucleic.api.client import acting_as
from nucleic.operations.caller import Caller
from nucleic.operations.sessions.changes import apply_changes
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.sync.pairing import devices
from nucleic.sync.push import subscriptions
from nucleic.sync.push.progress import Subjects
from nucleic.sync.push.sender import Pace, Sender, Surroundings
from nucleic.sync.push.subscriptions import Subscription
from nucleic.sync.push.workflow_endings import WorkflowEndings
from nucleic.sync.transport.threads import in_thread
from nucleic.telemetry.log import log_failure

_LOOK_S = 0.5
_AFTER_A_FAULT_S = 5.0
_LAST_PUSH_S = 1.0
_USUAL_PACE = Pace()


class Pusher:
    """It watches the sessions only while some device is subscribed."""

    def __init__(
        self, home: Home, environment: Callable[[], Mapping[str, str]], pace: Pace = _USUAL_PACE
    ) -> None:
        self._home = home
        self._around = Surroundings(home, LiveConfig(home), environment, pace)
        self._senders: dict[str, Sender] = {}
        self._is_ended = False
        self._starting = threading.Lock()  # No sender may start that `_end` has not seen.

    async def run(self) -> None:
        try:
            while True:
                try:
                    if self._subscribed():
                        await in_thread(self._watch)
                except Exception as error:  # A fault here must not end the devices' links.
                    log_failure(error)
                    await asyncio.sleep(_AFTER_A_FAULT_S)
                await asyncio.sleep(_LOOK_S)
        finally:
            self._end()

    def _watch(self) -> None:
        subjects: Subjects | None = None
        workflows = WorkflowEndings(self._home)
        endings, look_at = workflows.look(), 0.0
        with acting_as(Caller(self._home, {}, lambda _: None)).watch() as watcher:
            while not self._is_ended:
                if time.monotonic() >= look_at:
                    look_at = time.monotonic() + _LOOK_S
                    if not self._match_senders_to(self._subscribed()):
                        return
                    endings = workflows.look()
                if subjects is not None:
                    if endings is not subjects.endings:
                        subjects = Subjects(subjects.sessions, endings)
                    for sender in self._senders.values():
                        sender.consider(subjects)
                if (changes := watcher.poll(_LOOK_S)) is not None:
                    sessions = apply_changes(subjects.sessions if subjects else {}, changes)
                    subjects = Subjects(sessions, endings)

    def _subscribed(self) -> dict[str, Subscription]:
        found = {}
        for id in subscriptions.device_ids(self._home):
            if devices.is_revoked(self._home, id):  # Its file was removed by hand.
                subscriptions.remove(self._home, id)
            elif (subscription := self._around.active_subscription(id)) is not None:
                found[id] = subscription
        return found

    def _match_senders_to(self, subscribed: Mapping[str, Subscription]) -> bool:
        """Returns whether any is left. A sender is replaced only once its thread has ended."""
        for id, sender in self._senders.items():
            if subscribed.get(id) != sender.subscription:
                sender.stop()
        senders = {id: each for id, each in self._senders.items() if each.thread.is_alive()}
        with self._starting:
            if self._is_ended:
                return False
            for id in subscribed.keys() - senders.keys():
                senders[id] = Sender(self._around, id, subscribed[id])
            self._senders = senders
        return bool(senders)

    def _end(self) -> None:
        """Waits for a push that is under way, so that the next gateway does not repeat it."""
        with self._starting:
            self._is_ended, deadline = True, time.monotonic() + _LAST_PUSH_S
        for sender in (senders := self._senders.values()):
            sender.stop()
        for sender in senders:
            sender.thread.join(max(0, deadline - time.monotonic()))
