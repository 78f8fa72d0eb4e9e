"""Runs blocking work on threads that hold up neither an event loop nor the process's exit."""

import asyncio
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_CALL = "call"


class Loop(asyncio.SelectorEventLoop):
    """An event loop that resolves names on daemon threads.

    The default loop uses a thread pool, which Python waits for before it exits.
    """

    async def getaddrinfo(self, host: Any, port: Any, **options: Any) -> Any:
        return await in_thread(lambda: socket.getaddrinfo(host, port, **options))


async def in_thread(work: Callable[[], T]) -> T:
    """Runs `work` on a new thread. In a pool, a few long waits would hold up every device."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name=_CALL, daemon=True).start()
    return await asyncio.wrap_future(outcome)


def finish_calls() -> None:
    for thread in threading.enumerate():
        if thread.name == _CALL:
            thread.join()
