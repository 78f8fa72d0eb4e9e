"""The outer end of a Linux sandbox's connections. The test plays the process inside."""

import contextlib
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from nucleic.core.destinations import HostList
from nucleic.processes.sandbox.connections import SeparateLoopback
from nucleic.processes.sandbox.profile import Network
from nucleic.worktrees.sandboxed.confinement import ListedHosts
from tests.sandbox.servers import fetch, web_server
from tests.support.waiting import PATIENCE_S, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forwards ports")


def test_nothing_that_comes_from_inside_breaks_the_outer_end_or_leaks_from_it(monkeypatch):
    descriptors = psutil.Process().num_fds()
    with contextlib.ExitStack() as stack:
        port, outer = (
            stack.enter_context(web_server(b"inside")),
            socket.create_server(("127.0.0.1", 0)),
        )
        # The test has only one network, so the port outside must be another than the one inside.
        listeners = "nucleic.processes.sandbox.connections._listeners_on_host"
        monkeypatch.setattr(listeners, lambda *_: [outer])
        network = Network(ListedHosts(HostList([])), {}, served_port=port)
        loopback = SeparateLoopback(network)
        inner = stack.enter_context(loopback.inner_end.dup())
        inner.settimeout(PATIENCE_S)
        sandbox = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        loopback.serve(sandbox.pid)
        inner.send(b"end")
        pool = stack.enter_context(ThreadPoolExecutor())

        def fetched_with(label, *makers):
            fetching = pool.submit(fetch, *outer.getsockname())
            for family in (socket.AF_INET, socket.AF_INET6):
                assert int(inner.recv(16)) == family
                with contextlib.ExitStack() as made:
                    sent = [made.enter_context(make()).fileno() for make in makers]
                    socket.send_fds(inner, [label], sent)
                if (label, makers) == (b"0", (socket.socket,)):
                    break
            return fetching.result()

        assert fetched_with(b"junk" * 100) == b""
        assert fetched_with(b"junk", socket.socket) == b""
        assert fetched_with(b"0", lambda: open(os.devnull)) == b""  # noqa: SIM115
        assert fetched_with(b"0", lambda: socket.socket(socket.AF_UNIX)) == b""
        assert fetched_with(b"0", lambda: socket.socket(type=socket.SOCK_DGRAM)) == b""
        with socket.socket(socket.AF_UNIX) as unasked:
            socket.send_fds(inner, [b"0"], [unasked.fileno()] * 3)
        assert fetched_with(b"0", socket.socket).endswith(b"inside")
        inner.close()
        assert fetch(*outer.getsockname()) == b""
    SeparateLoopback(network).serve(sandbox.pid)  # It has exited already.
    until(lambda: psutil.Process().num_fds() <= descriptors, "descriptors to close")
