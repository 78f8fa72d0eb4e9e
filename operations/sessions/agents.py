"""Lists the agents, and chooses and checks the one that a session is to have."""

import contextlib
import difflib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nucleic.adapters.base import Adapter
from nucleic.adapters.registry import ADAPTERS, BUILT_IN, adapter_name
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.transcript.events import AgentSpec
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import all_agents, checked_config, environment_of
from nucleic.operations.results import Agent
from nucleic.operations.service.probes import is_logged_in_there
from nucleic.store.config.user_config import AgentConfig, Config
from nucleic.workers.runtime.launch import adapter_for, find_program
from nucleic.workers.runtime.login_probe import is_logged_in


@dataclass(frozen=True)
class Prepared:
    """An installed agent, with the environment that it would run in."""

    spec: AgentSpec
    env: dict[str, str]
    adapter: Adapter


def prepare(
    caller: Caller,
    config: Config,
    wanted: str | None,
    cwd: str,
    args: Sequence[str] = (),
    model: str | None = None,
) -> Prepared:
    name, agent = choose(config, wanted, caller.env)
    return prepare_spec(caller, config, spec_for(name, agent, args, model), cwd)


def prepare_spec(caller: Caller, config: Config, spec: AgentSpec, cwd: str) -> Prepared:
    env = environment_of(config, caller.env, spec.name)
    return Prepared(spec, env, adapter_for(spec, cwd, env))


def require_usable(
    caller: Caller, agent: Prepared, *, plan: bool, outcome: str = "No session was started"
) -> None:
    spec, adapter = agent.spec, agent.adapter
    if plan and not adapter.capabilities.plan_mode:
        raise NucleicError(
            "unsupported",
            f"{outcome}, because {spec.name} has no plan mode.",
            "leave out --plan, and ask for a plan in the prompt with --approve ask",
            Exit.REFUSED,
        )
    adapter.argv()
    # Over SSH this process may have no access to the Keychain, though the service has.
    is_logged_out_here = is_logged_in(adapter, agent.env) is False
    if is_logged_out_here and not is_logged_in_there(caller, spec, adapter.launch.cwd, agent.env):
        message = f"{outcome}, because {spec.name} is not logged in."
        raise NucleicError("not_logged_in", message, adapter.login_fix)


def choose(config: Config, wanted: str | None, env: Mapping[str, str]) -> tuple[str, AgentConfig]:
    agents = all_agents(config)
    name = wanted or config.default_agent or _first_installed(agents, env)
    if name not in agents:
        nearest = difflib.get_close_matches(name, list(agents), 1, cutoff=0)[0]
        raise NucleicError(
            "unknown_agent",
            f"No agent is called {name!r}. There are: {', '.join(agents)}.",
            f"--agent {nearest}; or add an [agents] table of that name to config.toml",
        )
    return name, agents[name]


def described(caller: Caller) -> list[Agent]:
    config = checked_config(caller.home)
    agents = all_agents(config)
    installed = [name for name, agent in agents.items() if _is_installed(name, agent, caller.env)]
    default = config.default_agent or next(iter(installed), None)
    found = []
    for name, agent in agents.items():
        adapter = ADAPTERS[adapter_name(spec_for(name, agent, (), None))]
        found.append(
            Agent(
                name=name,
                installed=name in installed,
                default=name == default,
                plan_mode=adapter.capabilities.plan_mode,
                fix=None if name in installed else adapter.install_fix,
            )
        )
    return found


def spec_for(name: str, agent: AgentConfig, args: Sequence[str], model: str | None) -> AgentSpec:
    # Both were checked when the config was loaded.
    assert agent.protocol is not None and agent.command is not None
    program, *rest = agent.command
    if os.sep in program:
        program = os.path.abspath(os.path.expanduser(program))
    return AgentSpec(
        name=name,
        protocol=agent.protocol,
        command=(program, *rest),
        args=(*agent.args, *args),
        model=model,
        approvals=agent.approvals,
        ask_all=agent.ask_all,
    )


def _is_installed(name: str, agent: AgentConfig, env: Mapping[str, str]) -> bool:
    with contextlib.suppress(NucleicError):
        find_program(spec_for(name, agent, (), None), {**env, **agent.env})
        return True
    return False


def _first_installed(agents: Mapping[str, AgentConfig], env: Mapping[str, str]) -> str:
    for name, agent in agents.items():
        if _is_installed(name, agent, env):
            return name
    first = next(iter(BUILT_IN.values()))
    raise NucleicError(
        "agent_not_found",
        f"None of {', '.join(agents)} is installed on this PATH: {env.get('PATH', '')}",
        Advice(
            f"install one, such as with: {first.install_fix}; or try Nucleic without any: ",
            NextCommand("demo"),
        ),
    )
