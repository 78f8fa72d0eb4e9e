"""The service's logs. They hold ids, kinds, counts and codes, and never content."""

import contextlib
import os
import traceback
from pathlib import Path

from loguru import logger

_FILE_BYTES_MAX = 5 * 1024 * 1024
_FILES_KEPT = 3


def log_to(path: Path) -> None:
    logger.remove()
    with contextlib.suppress(OSError):  # A full disk must not stop a recovery.
        logger.add(
            path,
            format="{time:YYYY-MM-DDTHH:mm:ss.SSSZ} {level} pid={process} {message}",
            rotation=_FILE_BYTES_MAX,
            retention=_FILES_KEPT,
            diagnose=False,  # It would print local variables.
            backtrace=False,
            catch=False,
            delay=True,
            opener=lambda name, flags: os.open(name, flags, 0o600),
        )


def log(happening: str, **public: str | float | None) -> None:
    with contextlib.suppress(OSError):
        logger.info("{} {}", happening, " ".join(f"{key}={value}" for key, value in public.items()))


def log_failure(error: BaseException | None) -> None:
    """Says where, but not the error's text, which may quote content."""
    frames = traceback.extract_tb(error.__traceback__) if error else []
    where = " < ".join(f"{Path(f.filename).name}:{f.lineno}:{f.name}" for f in reversed(frames))
    with contextlib.suppress(OSError):
        logger.error("failure type={} at={}", type(error).__name__, where)
