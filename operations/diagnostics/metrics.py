"""Collects metrics by adapter name, for `metrics`, `doctor` and `rm`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager

from nucleic.adapters.registry import ADAPTERS, adapter_name
from nucleic.core.errors import NucleicError
from nucleic.core.text.display import counted
from nucleic.core.transcript.events import AgentSpec
from nucleic.diagnostics.metrics import collection as metrics_collection
from nucleic.diagnostics.metrics import stored_counts
from nucleic.diagnostics.metrics.counting import OTHER, UNKNOWN
from nucleic.diagnostics.metrics.results import Metrics
from nucleic.operations.caller import Caller
from nucleic.operations.doctor.findings import Verdict, ok, warning
from nucleic.store.home import Home, SessionFolder

_DRIFT_FIX = (
    "upgrade Nucleic, or go back to an older {backend}; "
    "the lines are the `raw` events in: nucleic logs SESSION --json"
)


def measure(caller: Caller) -> Metrics:
    try:
        return metrics_collection.gather(caller.home, _backend_of)
    except OSError as error:
        raise NucleicError(
            "metrics_failed",
            f"Cannot use {error.filename or caller.home.metrics}: {error.strerror}.",
            "free some space, or correct its owner and permissions",
        ) from None


def keeping_counts(home: Home, folder: SessionFolder) -> AbstractContextManager[None]:
    return stored_counts.retiring(home, folder, _backend_of)


def count_archived(home: Home, folder: SessionFolder) -> None:
    stored_counts.count_archived(home, folder, _backend_of)


def drift(caller: Caller) -> Iterator[Verdict]:
    try:
        found = metrics_collection.drift(stored_counts.peek(caller.home, _backend_of))
    except NucleicError:
        return  # The `home` check says why the sessions cannot be listed.
    for agent in dict.fromkeys((each.backend, each.version) for each in found):
        backend, version = agent
        own = [each for each in found if (each.backend, each.version) == agent]
        shapes = ", ".join(f"{each.shape} ({each.count})" for each in own)
        version = "of an unknown version" if version in (UNKNOWN, OTHER) else version
        yield warning(
            f"{backend} {version} sent {counted(sum(each.count for each in own), 'message')} "
            f"that Nucleic does not understand: {shapes}.",
            _DRIFT_FIX.format(backend=backend),
        )
    if not found:
        yield ok("No agent has sent a message of an unknown shape.")


def _backend_of(spec: AgentSpec) -> str:
    name = adapter_name(spec)
    return name if name in ADAPTERS else OTHER
