"""Actors and threads whose failure ends the process loudly.

By default, pykka lets an actor die silently while its process keeps running. The supervisor
replaces a process that has died, but it cannot notice one that has only lost a thread.
"""

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from types import TracebackType
from typing import Any, NoReturn

import pykka

from nucleic.telemetry.log import log_failure

CRASH_EXIT_CODE = 70

_crash_reporters: list[Callable[[BaseException | None], None]] = []


def on_crash(report: Callable[[BaseException | None], None]) -> None:
    _crash_reporters.append(report)


def crash(error: BaseException | None) -> NoReturn:
    try:
        log_failure(error)
        for report in _crash_reporters:
            report(error)
    finally:
        os._exit(CRASH_EXIT_CODE)


class Actor(pykka.ThreadingActor):
    """Runs each message as a function. No sender waits for a reply, so none can deadlock."""

    use_daemon_thread = True

    @staticmethod
    def _create_actor_inbox() -> Any:
        return SimpleQueue()  # It hands a message over in a fraction of the time of pykka's own.

    def on_receive(self, message: Callable[[], None]) -> None:
        message()

    def on_failure(
        self,
        exception_type: type[BaseException] | None,
        exception_value: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        crash(exception_value)


class Mailbox:
    """Runs the functions that are posted to it on one thread, in order and one at a time."""

    def __init__(self) -> None:
        self._actor: pykka.ActorRef[Any] = Actor.start()

    def post(self, call: Callable[[], object]) -> None:
        self._actor.tell(call)

    def close(self) -> None:
        self._actor.stop(block=False)


def start_thread(name: str, target: Callable[[], object]) -> threading.Thread:
    def run() -> None:
        try:
            target()
        except BaseException as error:
            crash(error)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    return thread
