"""The doctor's checks of remote control and the page. They contact nobody."""

from collections.abc import Iterator

from nucleic.core.errors import NucleicError
from nucleic.core.text.display import counted
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import config_or_defaults
from nucleic.operations.doctor.findings import Verdict, ok, problem, warning
from nucleic.store import gateway_status
from nucleic.store.config.user_config import load_config
from nucleic.store.page import LOOPBACK, built_folder, local_page


def gateway(caller: Caller) -> Iterator[Verdict]:
    try:
        settings = load_config(caller.home).sync
    except NucleicError:
        return  # The check of the config reports it.
    status = _status(caller)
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
        yield ok(
            f"The gateway {' and '.join(ways) or 'is starting'}; {counted(count, 'connection')}."
        )


def page(caller: Caller) -> Iterator[Verdict]:
    port, status = local_page(caller.home).wanted_port, _status(caller)
    try:
        built_folder(config_or_defaults(caller.home))
    except NucleicError as error:
        yield (ok if port is None else warning)(error.message, error.fix)
        return
    if port is None:
        yield ok("The page is built.")
    elif status is None or status.page_port != port:
        yield warning("The page is not served, as no gateway runs.", "nucleic service start")
    elif status.page_problem:
        message = f"The page cannot be served on port {port}: {status.page_problem}."
        yield problem(message, "free that port, or choose another: nucleic web --port PORT")
    else:
        yield ok(f"The page is at http://{LOOPBACK}:{port}/")


def _status(caller: Caller) -> gateway_status.Status | None:
    return next((each for each in gateway_status.current(caller.home) if each.settings), None)
