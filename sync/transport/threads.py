"""Blocking work that holds up neither an event loop nor the end of the process."""

import asyncio
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_CALL = "call"


class Loop(asyncio.SelectorEventLoop):
    """The usual one looks names up in a pool, and Python waits for that before it exits."""

    async def getaddrinfo(self, host: Any, port: Any, **options: Any) -> Any:
        return await in_thread(lambda: socket.getaddrinfo(host, port, **options))


async def in_thread(work: Callable[[], T]) -> T:
    """Not in a pool, where a few long waits would hold up every other device."""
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
