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
from tests.support.kept_service import KeptService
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


@pytest.fixture(scope="session")
def _kept(_bus_threads):
    """Holds the service that the last test passed on, if there is one."""
    kept = []
    yield kept
    if kept:
        _stop(kept.pop())


def _stop(service):
    assert not service.harness.close()
    shutil.rmtree(service.harness.root)


@pytest.fixture
def machine(request, monkeypatch, _kept):
    """Makes a harness. Afterwards nothing may be left of it but a service that is passed on.

    With real agents, or with `running`, its service runs. That is usually the last test's.
    """
    gc.collect()
    descriptors = psutil.Process().num_fds()
    is_shared = not request.node.get_closest_marker("own_service")
    harness = service = None

    def make(*real, running=None, **options):
        nonlocal harness, service
        running = bool(real) if running is None else running
        if running and is_shared and _kept:
            service = _kept.pop()
            if not service.suits_this_test():
                _stop(service)
                service = None
        root = service.harness.root if service else _new_root()
        agents = stack.enter_context(real_agents(root, *real)) if real else None
        harness = Harness(root, agents and agents.env, **options)
        harness.agents = agents
        # A service that the client starts from this process must not inherit this machine's.
        for name in ("HOME", "PATH"):
            monkeypatch.setenv(name, harness.env[name])
        if service:
            service.harness = harness
        elif running:
            _start_service(harness)
            service = KeptService(harness) if is_shared else None
        return harness

    with contextlib.ExitStack() as stack:
        yield make
        has_failed = request.node.stash.get(FAILED, False)
        is_passed_on = service and not has_failed and service.put_back()
        faults = harness.close() if harness and not is_passed_on else []
    try:
        until(lambda: psutil.Process().num_fds() <= descriptors, "descriptors to close", 10)
    except AssertionError:
        faults.append(f"descriptors left: {os.listdir('/dev/fd')}")
    if is_passed_on:
        _kept.append(service)
    elif harness and (faults or has_failed):
        print(f"\nKept for inspection: {harness.root}\n{harness.logs()}")
    elif harness:
        shutil.rmtree(harness.root)
    assert not faults


def _new_root():
    return Path(tempfile.mkdtemp(prefix="nt-", dir="/tmp")).resolve()  # Short, for sockets.


def _start_service(harness):
    try:
        harness.start_service()
    except BrokenHarness as error:
        pytest.exit(f"The test harness is broken: {error}", returncode=3)


@pytest.fixture
def unstarted(machine):
    """A harness with stand-in agents, whose service starts when a command needs it."""
    return machine()


@pytest.fixture
def nucleic(request, machine):
    """A harness with stand-in agents and a running service."""
    if "unstarted" not in request.fixturenames:
        return machine(running=True)
    harness = request.getfixturevalue("unstarted")  # Another fixture prepares it for the start.
    _start_service(harness)
    return harness


@pytest.fixture(params=["claude", "codex"])
def agent(request):
    return request.param


@pytest.fixture
def closing(machine):
    """An exit stack that unwinds before the machine is checked for leaks."""
    with contextlib.ExitStack() as stack:
        yield stack
