"""Checks `config.toml` against the adapters, and combines its agents with the built-in ones."""

import shlex
from collections.abc import Iterator, Mapping

from nucleic.adapters.registry import ADAPTERS, BUILT_IN, PROTOCOLS
from nucleic.core.errors import NucleicError
from nucleic.store.config.toml_files import unusable
from nucleic.store.config.user_config import AgentConfig, Config, load_config
from nucleic.store.home import Home

BUILT_IN_AGENTS = {
    name: AgentConfig(protocol=adapter.protocol, command=[adapter.programs[0]])
    for name, adapter in BUILT_IN.items()
}


def checked_config(home: Home) -> Config:
    config = load_config(home)
    if fault := next(_faults(config), None):
        raise unusable(home.config_file, fault)
    return config


def config_or_defaults(home: Home) -> Config:
    """Returns the config, or the defaults if it is broken, which the doctor reports separately."""
    try:
        return checked_config(home)
    except NucleicError:
        return Config()


def all_agents(config: Config) -> dict[str, AgentConfig]:
    """Returns the built-in and configured agents.

    A table with a built-in agent's name overrides only the keys that it sets.
    """
    agents = dict(BUILT_IN_AGENTS)
    for name, table in config.agents.items():
        given = table.model_dump(exclude_unset=True)
        agents[name] = agents.get(name, table).model_copy(update=given)
    return agents


def environment_of(config: Config, base: Mapping[str, str], agent: str) -> dict[str, str]:
    """Returns the environment that an agent runs in: `base`, with the agent's own `env` on top."""
    table = config.agents.get(agent)
    return {**base, **(table.env if table else {})}


def _faults(config: Config) -> Iterator[str]:
    agents = all_agents(config)
    for name, agent in agents.items():
        if agent.protocol is None or agent.command is None:
            yield f"[agents.{name}] needs both 'protocol' and 'command'"
        elif agent.protocol not in PROTOCOLS:
            known = ", ".join(PROTOCOLS)
            yield f"[agents.{name}] has protocol {agent.protocol!r}, but the protocols are {known}"
        else:
            for key, text in _special_settings(agent):
                having = [each for each in PROTOCOLS if key in ADAPTERS[each].special_settings]
                if agent.protocol not in having:
                    yield f"[agents.{name}] has {text}, which only {' or '.join(having)} has"
    if config.default_agent is not None and config.default_agent not in agents:
        known = ", ".join(map(shlex.quote, agents))
        yield f"default_agent is {config.default_agent!r}, but the agents are {known}"


def _special_settings(agent: AgentConfig) -> Iterator[tuple[str, str]]:
    if agent.approvals == "mcp":
        yield "approvals", "approvals = 'mcp'"
    if not agent.ask_all:
        yield "ask_all", "ask_all = false"
