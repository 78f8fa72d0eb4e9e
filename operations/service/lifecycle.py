"""Checks the configuration, and then starts or installs the service."""

from collections.abc import Callable

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.authorisation import calling_session
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.sessions.environment import save_environment
from nucleic.store.home import TERMINAL
from nucleic.store.page import needs_gateway
from nucleic.store.runtime import GATEWAY, Runtime
from nucleic.supervisor import control
from nucleic.supervisor.login import installer
from nucleic.supervisor.login.results import LoginService


def start(caller: Caller) -> None:
    _prepare(caller)
    control.start(caller.home, caller.env)


def restart(caller: Caller) -> None:
    _prepare(caller)
    control.restart(caller.home, caller.env)


def install(caller: Caller) -> LoginService:
    installer.check_possible(caller.home, caller.env)
    _prepare(caller)
    return installer.install(caller.home, caller.env)


def run(caller: Caller, on_ready: Callable[[], None]) -> None:
    from nucleic.supervisor.service import serve

    _prepare(caller)
    if not serve(caller.home, on_ready):
        raise NucleicError(
            "already_running",
            f"A service is running for {caller.home.root} already.",
            Advice(NextCommand("service", "stop")),
            Exit.REFUSED,
        )


def _prepare(caller: Caller) -> None:
    config = checked_config(caller.home)
    Runtime.of(caller.home, caller.env)
    if needs_gateway(caller.home, config) and calling_session(caller) is None:
        env = {name: value for name, value in caller.env.items() if name != TERMINAL}
        save_environment(caller, GATEWAY, env)
