"""Looks for what would stop Nucleic from working. It starts no service and repairs nothing.

Each check is a function that yields verdicts, and is listed in `CHECKS`.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.diagnostics import metrics
from nucleic.operations.doctor import (
    access_checks,
    agent_checks,
    background_checks,
    gating_checks,
    orphan_checks,
    otlp_checks,
    push_checks,
    sandbox_checks,
    setup_checks,
    sync_checks,
)
from nucleic.operations.doctor.findings import Verdict, problem
from nucleic.operations.results import Finding
from nucleic.operations.service import notifications
from nucleic.processes.sandbox import records

Check = Callable[[Caller], Iterator[Verdict]]

CHECKS: dict[str, Check] = {
    "git": setup_checks.git,
    "config": setup_checks.config,
    "otlp": otlp_checks.export,
    "agents": agent_checks.agents,
    "gating": gating_checks.gating,
    "sandbox": sandbox_checks.sandbox,
    "service": setup_checks.service,
    "workflows": background_checks.workflows,
    "cluster": background_checks.cluster,
    "access": access_checks.folders,
    "notify": notifications.recent_failures,
    "sync": sync_checks.gateway,
    "page": sync_checks.page,
    "push": push_checks.failures,
    "login": setup_checks.login_service,
    "home": setup_checks.home,
    "runtime": setup_checks.runtime,
    "disk": setup_checks.disk,
    "sessions": setup_checks.sessions,
    "worktrees": orphan_checks.worktrees,
    "drift": metrics.drift,
}


def examine(caller: Caller) -> list[Finding]:
    caller = _without_sandboxed_programs(caller)
    return [
        Finding(check=name, level=level, message=message, fix=fix)
        for name, check in CHECKS.items()
        for level, message, fix in _verdicts(check, caller)
    ]


def _without_sandboxed_programs(caller: Caller) -> Caller:
    """A shell may have a sandboxed worktree's folder on PATH, such as its `.venv/bin`."""
    if "PATH" not in caller.env:
        return caller
    folders = caller.env["PATH"].split(os.pathsep)
    # Programs are tried from the root folder, where a relative entry would mean something else.
    kept = (each for each in folders if os.path.isabs(each) and records.find(each) is None)
    return replace(caller, env={**caller.env, "PATH": os.pathsep.join(kept)})


def _verdicts(check: Check, caller: Caller) -> Iterator[Verdict]:
    """Runs one check. An error is reported as a problem, so that the other checks still run."""
    try:
        yield from check(caller)
    except NucleicError as error:
        yield problem(error.message, error.fix)
    except OSError as error:
        path = error.filename or caller.home.root
        yield problem(
            f"Cannot examine {path}: {error.strerror}.", "correct its owner and permissions"
        )
