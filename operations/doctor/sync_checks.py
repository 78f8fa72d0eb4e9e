"""The doctor's check of remote control. It contacts nobody."""

from collections.abc import Iterator

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.doctor.findings import Verdict, ok, problem, warning
from nucleic.store import gateway_status
from nucleic.store.config.user_config import load_config


def gateway(caller: Caller) -> Iterator[Verdict]:
    try:
        settings = load_config(caller.home).sync
    except NucleicError:
        return  # The check of the config reports it.
    status = next((each for each in gateway_status.current(caller.home) if each.settings), None)
    if not settings.is_on:
        yield ok("Nothing listens for other devices.")
    elif status is None:
        yield warning("No device can connect, as no gateway runs.", "nucleic service start")
    elif status.problem:
        yield problem(status.problem, f"see [sync] in {caller.home.config_file}")
    else:
        ways = [f"listens on {settings.listen}"] if status.is_listening else []
        ways += [f"is at the relay {settings.relay}"] if status.is_at_relay else []
        count = len(status.guests)
        yield ok(f"The gateway {' and '.join(ways) or 'is starting'}; {count} connection(s).")
