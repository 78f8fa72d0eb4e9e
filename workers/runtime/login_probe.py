"""Asks an agent whether it is logged in, before a session is created for it."""

import contextlib
import os
import select
import time
from collections.abc import Mapping

from nucleic.adapters.base import Adapter
from nucleic.core.limits import MIB
from nucleic.processes import children, launcher
from nucleic.workers.runtime.launch import environment_for_checks

_PROBE_TIMEOUT_S = 10.0
_PROBE_BYTES_MAX = 1 * MIB


def is_logged_in(adapter: Adapter, env: Mapping[str, str]) -> bool | None:
    """Return None if the agent does not say. A missing login then shows in the first turn."""
    probe = adapter.login_probe()
    if probe is None:
        return None
    spec = launcher.ProcessSpec(
        "login_probe", probe.argv, adapter.launch.cwd, environment_for_checks(adapter, env)
    )
    try:
        child = launcher.start(spec)
    except OSError:
        return None
    assert child.stdin is not None and child.stdout is not None
    try:
        with contextlib.suppress(BrokenPipeError):
            child.stdin.write(probe.stdin)
        if not probe.stdin:
            child.stdin.close()
        return _read_answer(adapter, child.stdout.fileno())
    finally:
        child.stdin.close()
        children.dismiss(child)


def _read_answer(adapter: Adapter, stdout: int) -> bool | None:
    readable = select.poll()
    readable.register(stdout, select.POLLIN)
    output, deadline = b"", time.monotonic() + _PROBE_TIMEOUT_S
    while len(output) < _PROBE_BYTES_MAX:
        left_ms = max(0.0, deadline - time.monotonic()) * 1000
        if not readable.poll(left_ms) or not (chunk := os.read(stdout, _PROBE_BYTES_MAX)):
            break
        output += chunk
        if (verdict := adapter.logged_in(output)) is not None:
            return verdict
    return None
