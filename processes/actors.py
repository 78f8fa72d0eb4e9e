"""Actors and threads whose failure ends the process loudly.

Left alone, pykka lets an actor die with no output while the process hangs on. A dead process is
noticed and replaced; a half-dead one is not.
"""

import os
import queue
import threading
from collections.abc import Callable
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
    """Its messages are calls to make on its own thread. Nothing asks, so nothing deadlocks."""

    use_daemon_thread = True

    @staticmethod
    def _create_actor_inbox() -> Any:
        return queue.SimpleQueue()  # Much cheaper to wake than the `Queue` that pykka would make.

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
    """An actor that stands around a plain object: what is posted runs in order, one at a time."""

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
