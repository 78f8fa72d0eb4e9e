"""Looks for what would stop Nucleic from working. It starts no service and mends nothing.

A check is one function in `checks.py`, listed in `CHECKS`.
"""

from collections.abc import Callable, Iterator

from nucleic.api import (
    access_checks,
    agent_checks,
    checks,
    gating_checks,
    measuring,
    notification_trial,
    orphan_checks,
    otlp_checks,
    sync_checks,
)
from nucleic.api.context import Caller
from nucleic.api.results import Finding
from nucleic.api.verdicts import Verdict, problem
from nucleic.core.errors import NucleicError

Check = Callable[[Caller], Iterator[Verdict]]

CHECKS: dict[str, Check] = {
    "git": checks.git,
    "config": checks.config,
    "otlp": otlp_checks.export,
    "agents": agent_checks.agents,
    "gating": gating_checks.gating,
    "service": checks.service,
    "access": access_checks.folders,
    "notify": notification_trial.recent_failures,
    "sync": sync_checks.gateway,
    "login": checks.login_service,
    "home": checks.home,
    "runtime": checks.runtime,
    "disk": checks.disk,
    "sessions": checks.sessions,
    "worktrees": orphan_checks.worktrees,
    "drift": measuring.drift,
}


def examine(caller: Caller) -> list[Finding]:
    return [
        Finding(check=name, level=level, message=message, fix=fix)
        for name, check in CHECKS.items()
        for level, message, fix in _verdicts(check, caller)
    ]


def _verdicts(check: Check, caller: Caller) -> Iterator[Verdict]:
    """A check that cannot finish has found a problem, and the others still run."""
    try:
        yield from check(caller)
    except NucleicError as error:
        yield problem(error.message, error.fix)
    except OSError as error:
        path = error.filename or caller.home.root
        yield problem(f"Cannot examine {path}: {error.strerror}.", "mend its owner and permissions")
