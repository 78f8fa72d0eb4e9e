"""A scan of processes is never older than the request for it."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nucleic.processes import scans
from tests.support.waiting import PATIENCE_S, until


def test_those_who_ask_during_a_scan_share_the_next_one(monkeypatch):
    begun, may_end, shared = [], threading.Event(), scans._SharedScans()

    def read():
        begun.append(scan := scans.Scan())
        assert may_end.wait(PATIENCE_S)
        return scan

    class CountedLock:
        lock, asked = threading.Lock(), []

        def __enter__(self):
            self.asked.append(True)
            self.lock.acquire()

        def __exit__(self, *_):
            self.lock.release()

    monkeypatch.setattr(scans, "_read_everything", read)
    shared._mutex = CountedLock()
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(shared.take)
        until(lambda: begun)
        later = [pool.submit(shared.take) for _ in range(3)]
        until(lambda: len(CountedLock.asked) == 4)
        may_end.set()
    assert len(begun) == 2
    assert first.result() is begun[0]
    assert all(each.result() is begun[1] for each in later)


@pytest.mark.skipif(not os.path.exists("/proc/thread-self/children"), reason="no list of children")
def test_a_scan_of_descendants_has_grandchildren_and_nothing_above():
    inner = "import os, sys; os.fork() or print(os.getpid(), flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-S", "-c", inner], **pipes) as child:
        grandchild, scan = int(child.stdout.readline()), scans.of_own_descendants()
    assert child.pid in [each.pid for each in scan.children[os.getpid()]]
    assert [each.pid for each in scan.children[child.pid]] == [grandchild]
    assert os.getppid() not in scan.children
