"""Asks every installed agent whether it is logged in."""

from concurrent.futures import ThreadPoolExecutor

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.sessions import agents
from nucleic.workers.runtime.login_probe import is_logged_in


def of_installed(caller: Caller) -> dict[str, bool | None]:
    config = checked_config(caller.home)

    def ask(name: str) -> bool | None:
        try:
            agent = agents.prepare(caller, config, name, "/")  # Outside any repository's hooks.
            return is_logged_in(agent.adapter, agent.env)
        except NucleicError:
            return None

    names = [agent.name for agent in agents.described(caller) if agent.installed]
    with ThreadPoolExecutor() as pool:
        return dict(zip(names, pool.map(ask, names), strict=True))
