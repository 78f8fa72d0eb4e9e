"""The fixtures that give a test its own disposable machine."""

import contextlib
import gc
import os
import shutil
import signal
import tempfile
from pathlib import Path

import psutil
import pytest
import zmq
from hypothesis import HealthCheck, settings

from tests.support.harness import BrokenHarness, Harness
from tests.support.real_agents import real_agents
from tests.support.waiting import until

# No deadline: on a busy machine that would be a timed test.
settings.register_profile("nucleic", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("nucleic")

# A shell starts a background job with Ctrl-C ignored, which the tested commands would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

FAILED = pytest.StashKey[bool]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    item.stash[FAILED] = item.stash.get(FAILED, False) or report.failed
    return report


@pytest.fixture(scope="session")
def _bus_threads():
    """ZeroMQ opens a few descriptors at first use, and keeps them."""
    gc.freeze()  # Each test collects, which need not go through all that pytest has loaded.
    with zmq.Context.instance().socket(zmq.PAIR) as socket:
        yield socket


@pytest.fixture
def machine(request, monkeypatch, _bus_threads):
    """Makes a harness with no service running. Afterwards nothing may be left of it."""
    root = Path(tempfile.mkdtemp(prefix="nt-", dir="/tmp")).resolve()  # Short, for sockets.
    gc.collect()
    descriptors = psutil.Process().num_fds()
    made, faults = [], []

    def make(*real, **options):
        agents = stack.enter_context(real_agents(root, *real)) if real else None
        made.append(Harness(root, agents and agents.env, **options))
        made[0].agents = agents
        # A service that the client starts from this process must not inherit this machine's.
        for name in ("HOME", "PATH"):
            monkeypatch.setenv(name, made[0].env[name])
        return made[0]

    with contextlib.ExitStack() as stack:
        yield make
        faults += made[0].close() if made else []
    try:
        until(lambda: psutil.Process().num_fds() <= descriptors, "descriptors to close", 10)
    except AssertionError:
        faults.append(f"descriptors left: {os.listdir('/dev/fd')}")
    if faults or request.node.stash.get(FAILED, False):
        print(f"\nKept for inspection: {root}\n{made[0].logs() if made else ''}")
    else:
        shutil.rmtree(root)
    assert not faults


@pytest.fixture
def unstarted(machine):
    """A harness with stand-in agents, whose service starts when a command needs it."""
    return machine()


@pytest.fixture
def nucleic(unstarted):
    """A harness with stand-in agents and a running service."""
    try:
        unstarted.start_service()
    except BrokenHarness as error:
        pytest.exit(f"The test harness is broken: {error}", returncode=3)
    return unstarted


@pytest.fixture(params=["claude", "codex"])
def agent(request):
    return request.param


@pytest.fixture
def closing(machine):
    """An exit stack that unwinds before the machine is checked for leaks."""
    with contextlib.ExitStack() as stack:
        yield stack
