"""The doctor's check of what each agent can do without asking Nucleic."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.limits import CONFIG_BYTES_MAX
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import all_agents, config_or_defaults
from nucleic.operations.doctor import agents_in_use
from nucleic.operations.doctor.findings import Verdict, ok, warning
from nucleic.operations.sessions.agents import spec_for
from nucleic.processes.sandbox import records
from nucleic.store.config.user_config import AgentConfig
from nucleic.workers.runtime.launch import adapter_for


def gating(caller: Caller) -> Iterator[Verdict]:
    config = config_or_defaults(caller.home)
    in_use = agents_in_use.names(caller, config)
    for name, agent in all_agents(config).items():
        verdicts = _gaps(caller, name, agent)
        yield from verdicts if name in in_use else agents_in_use.as_remarks(verdicts)


def _gaps(caller: Caller, name: str, agent: AgentConfig) -> Iterator[Verdict]:
    spec, env = spec_for(name, agent, (), None), {**caller.env, **agent.env}
    try:
        adapter = adapter_for(spec, "/", env)
        bypass = adapter.bypass()
    except NucleicError:
        return  # The agents check reports it.
    yield from (ok(f"{name}, not gated: {sentence}") for sentence in adapter.ungated)
    if bypass:
        yield warning(f"{name}: {bypass}", f"take that out of [agents.{name}]")
    if env.get("HOME"):
        for message, fix in adapter.inspect(_Surroundings(env)):
            yield warning(f"{name}: {message}", fix)


@dataclass(frozen=True)
class _Surroundings:
    env: Mapping[str, str]

    def folders(self, own: str, name: str) -> list[str]:
        # An agent may have written anything in a sandboxed worktree, links included.
        record = records.find(str(Path.cwd()))
        here = Path(record.repo) if record else Path.cwd()
        levels = [here, *here.parents]
        top = next((at for at, level in enumerate(levels) if (level / ".git").exists()), -1)
        found = [Path(own), *(level / name for level in levels[: top + 1])]
        return [str(folder) for folder in dict.fromkeys(found)]

    def files(self, folder: str, pattern: str) -> list[tuple[str, str]]:
        found = []
        with contextlib.suppress(OSError):
            for file in sorted(Path(folder).glob(pattern)):
                with contextlib.suppress(OSError):  # The agent cannot read it either.
                    if file.is_file():
                        with file.open(encoding="utf-8", errors="replace") as opened:
                            found.append((str(file), opened.read(CONFIG_BYTES_MAX)))
        return found
