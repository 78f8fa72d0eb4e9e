"""Has the gateway serve the page on loopback, and pairs a browser of this machine with it."""

import contextlib
import shutil
import socket
import time
from collections.abc import Iterator
from pathlib import Path

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.transcript.records import timestamp
from nucleic.operations.caller import Caller
from nucleic.operations.service import lifecycle
from nucleic.store import gateway_status
from nucleic.store.config.user_config import load_config
from nucleic.store.home import Home
from nucleic.store.page import LOOPBACK, LocalPage, built_folder, local_page, save_local_page
from nucleic.sync.pairing import keystore, page_offers
from nucleic.sync.pairing.codes import Code
from nucleic.sync.pairing.inviting import GATEWAY_WAIT_S, gateway_did_not_start
from nucleic.sync.results import PageLink, Scope
from nucleic.sync.transport.limits import CODE_LIFE_S
from nucleic.sync.web import browser

_FIRST_PORTS = range(7422, 7522)
_PROBLEM_WAIT_S = 1.5  # The gateway may still report a port as taken that the user just freed.
_LOOK_S = 0.05
_PORT_TAKEN = "cannot_listen"


def serve(caller: Caller, scope: Scope, port: int | None, *, open_browser: bool) -> PageLink:
    home = caller.home
    built_folder(load_config(home))
    keystore.key(home, "host")
    with keystore.explained(home):
        port = port or local_page(home).port
        place = f"{LOOPBACK}:{_serve_at(caller, port) if port else _serve_anywhere(caller)}"
        offer = page_offers.issue(home, scope, CODE_LIFE_S)
        code = Code(bytes.fromhex(offer.secret), (f"ws://{place}{page_offers.path_of(offer)}",))
        address = f"http://{place}/"
        url = code.in_url(address)
        if open_browser:
            browser.open_privately(url, page_offers.redirect_file(home, offer))
    return PageLink(url=url, address=address, scope=scope, expires_at=timestamp(offer.expires_at))


def stop(home: Home) -> None:
    with keystore.explained(home):
        if (page := local_page(home)).is_on:
            save_local_page(home, LocalPage(port=page.port))
        page_offers.withdraw_all(home)
    for _ in _until_gateway_is_late(home):
        if not any(status.page_port for status in gateway_status.current(home)):
            return


def export(home: Home, folder: Path) -> None:
    source = built_folder(load_config(home))
    try:
        if folder.exists() and any(folder.iterdir()):
            message = f"Nothing was copied, because {folder} is not empty."
            raise NucleicError("bad_argument", message, "name a new or empty folder", Exit.USAGE)
        shutil.copytree(source, folder, dirs_exist_ok=True)
    except OSError as error:
        message = f"The page was not copied to {folder}: {error.strerror or 'a file failed'}."
        raise NucleicError("bad_argument", message, "name a folder that you can write to") from None


def unused_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as trial:
        return int(trial.getsockname()[1])


def _serve_anywhere(caller: Caller) -> int:
    for port in filter(_is_free, _FIRST_PORTS):
        try:
            return _serve_at(caller, port)
        except NucleicError as error:
            if error.code != _PORT_TAKEN:  # Another program may have been quicker.
                raise
    raise _port_taken(f"{_FIRST_PORTS[0]} to {_FIRST_PORTS[-1]}", "All are in use")


def _is_free(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_server((LOOPBACK, port)):
        return True
    return False


def _serve_at(caller: Caller, port: int) -> int:
    """Returns once the gateway holds the port, so that no code is sent to another program."""
    home = caller.home
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(save_local_page, home, local_page(home))
        save_local_page(home, LocalPage(port=port, is_on=True))
        lifecycle.start(caller)
        for waited_s in _until_gateway_is_late(home):
            status = next((s for s in gateway_status.current(home) if s.page_port == port), None)
            if status is not None and status.page_problem is None:
                break
            if status is not None and status.page_problem and waited_s > _PROBLEM_WAIT_S:
                raise _port_taken(str(port), status.page_problem)
        on_failure.pop_all()
    return port


def _until_gateway_is_late(home: Home) -> Iterator[float]:
    """Yields the seconds that have passed, at short intervals, and raises after too many."""
    began = time.monotonic()
    while (waited_s := time.monotonic() - began) < GATEWAY_WAIT_S:
        yield waited_s
        time.sleep(_LOOK_S)
    raise gateway_did_not_start(home)


def _port_taken(ports: str, cause: str) -> NucleicError:
    return NucleicError(
        _PORT_TAKEN,
        f"The page cannot be served on port {ports} of {LOOPBACK}: {cause}.",
        Advice("free that port, or choose another: ", NextCommand("web", "--port", "PORT")),
    )
