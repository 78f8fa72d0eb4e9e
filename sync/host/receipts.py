"""Carries out a call once, however often it is sent and to whichever gateway process.

A receipt is a locked file that is marked before the work and holds the answer after it. Answers
hold content, so they are soon erased. The mark stays longer, in case a relay delivers an old
request late.
"""

import contextlib
import fcntl
import os
import time
from collections.abc import Callable, Iterator

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.processes.system import sync_data
from nucleic.store.files import sync_folder
from nucleic.store.home import Home
from nucleic.sync.pairing import keystore

ANSWER_KEPT_S = 600.0
MARK_KEPT_S = 30 * 86400.0

_BEGUN, _END = b"?", b"\n"


def once(home: Home, name: str, work: Callable[[], bytes]) -> bytes:
    """Runs `work` once for each name, and returns its answer, which must be one line.

    A second caller waits for the first, and gets the same answer.
    """
    with keystore.explained(home), contextlib.ExitStack() as on_failure:
        path = keystore.folder(home, "receipts") / name
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        receipt = on_failure.enter_context(open(descriptor, "r+b", buffering=0))
        fcntl.flock(receipt, fcntl.LOCK_EX)
        if not (earlier := receipt.read()):
            receipt.write(_BEGUN)
            sync_data(descriptor)
            sync_folder(path.parent)
        on_failure.pop_all()
    with receipt:
        if earlier.endswith(_END):
            return earlier[len(_BEGUN) : -len(_END)]
        if earlier:
            raise NucleicError(
                "outcome_unknown",
                "The gateway was cut off during this command, which is not run a second time.",
                Advice("see what became of it with: ", NextCommand("ls", "--all")),
            )
        answer = work()
        with contextlib.suppress(OSError):  # The mark is enough to keep it from running again.
            receipt.write(answer + _END)
        return answer


@contextlib.contextmanager
def one_at_a_time(home: Home, name: str) -> Iterator[None]:
    """Makes a repeated call wait for the attempt that a broken link left running.

    A call that is known by its id finds what an earlier attempt did only once that has ended.
    """
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # `kill` has to work on a full disk too.
            path = keystore.folder(home, "receipts") / f"{name}.lock"
            while True:
                stack.callback(os.close, descriptor := os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                if os.fstat(descriptor).st_nlink:  # Otherwise its last holder has deleted it.
                    break
            stack.callback(path.unlink, missing_ok=True)
        yield


def prune(home: Home) -> None:
    for path in (home.sync / "receipts").glob("*"):
        with contextlib.suppress(OSError):
            status = path.stat()
            age_s = time.time() - status.st_mtime
            if age_s > MARK_KEPT_S:
                path.unlink()
            elif age_s > ANSWER_KEPT_S and status.st_size > len(_BEGUN):
                os.truncate(path, len(_BEGUN))
