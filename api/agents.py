"""Chooses an agent, and checks that it can work before anything is made for it."""

import contextlib
import difflib
import os
import select
import time
from collections.abc import Mapping, Sequence

from nucleic.adapters.base import Adapter
from nucleic.adapters.registry import BUILT_IN
from nucleic.api.configuration import all_agents
from nucleic.core.errors import NucleicError
from nucleic.core.events import AgentSpec
from nucleic.core.limits import MIB
from nucleic.processes import children
from nucleic.store.config import AgentConfig, Config
from nucleic.workers.launching import find_program

_PROBE_TIMEOUT_S = 10.0
_PROBE_BYTES_MAX = 1 * MIB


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


def spec_for(name: str, agent: AgentConfig, args: Sequence[str], model: str | None) -> AgentSpec:
    assert agent.protocol is not None and agent.command is not None  # Checked on loading.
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


def is_logged_in(adapter: Adapter, env: Mapping[str, str]) -> bool | None:
    """None where it cannot be told. The first turn will then tell."""
    probe = adapter.login_probe()
    if probe is None:
        return None
    try:
        child = children.start(probe.argv, adapter.launch.cwd, adapter.environment(env))
    except OSError:
        return None
    assert child.stdin is not None and child.stdout is not None
    try:
        with contextlib.suppress(BrokenPipeError):
            child.stdin.write(probe.stdin)
        if not probe.stdin:
            child.stdin.close()
        return _verdict(adapter, child.stdout.fileno())
    finally:
        child.stdin.close()
        children.dismiss(child)


def _verdict(adapter: Adapter, stdout: int) -> bool | None:
    readable = select.poll()
    readable.register(stdout, select.POLLIN)
    output, deadline = b"", time.monotonic() + _PROBE_TIMEOUT_S
    while len(output) < _PROBE_BYTES_MAX:
        left_ms = max(0.0, deadline - time.monotonic()) * 1000
        if not readable.poll(left_ms) or not (chunk := os.read(stdout, _PROBE_BYTES_MAX)):
            break
        output += chunk
        if (verdict := adapter.logged_in(output)) is not None:
            return verdict
    return None


def _first_installed(agents: Mapping[str, AgentConfig], env: Mapping[str, str]) -> str:
    for name, agent in agents.items():
        with contextlib.suppress(NucleicError):
            find_program(spec_for(name, agent, (), None), {**env, **agent.env})
            return name
    first = next(iter(BUILT_IN.values()))
    raise NucleicError(
        "agent_not_found",
        f"None of {', '.join(agents)} is installed on this PATH: {env.get('PATH', '')}",
        f"install one, such as with: {first.install_fix}; or try Nucleic without any: nucleic demo",
    )
