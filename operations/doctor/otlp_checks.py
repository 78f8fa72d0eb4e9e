"""The doctor's check of OTLP. It contacts no receiver."""

from collections.abc import Iterator

from nucleic.core.errors import NucleicError
from nucleic.diagnostics.traces.otlp import check_installed
from nucleic.operations.caller import Caller
from nucleic.operations.doctor.findings import Verdict, ok
from nucleic.store.config.user_config import load_config


def export(caller: Caller) -> Iterator[Verdict]:
    try:
        config = load_config(caller.home)
    except NucleicError:
        return  # The check of the config reports it.
    check_installed(config)
    yield ok("Spans are exported over OTLP." if config.otlp else "OTLP is off.")
