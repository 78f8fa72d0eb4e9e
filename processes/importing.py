"""Keeps the garbage collector from slowing down the start of a long-lived process."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def without_collection() -> Iterator[None]:
    """What imports create lives as long as the process, so no collection need ever visit it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
