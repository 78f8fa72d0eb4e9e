"""Checks that each agent is installed, has a supported version and is logged in."""

import re
from collections.abc import Iterator, Mapping
from importlib import resources

from nucleic.adapters.base import Adapter
from nucleic.adapters.registry import adapter_name
from nucleic.adapters.versions import is_older
from nucleic.core.errors import NucleicError
from nucleic.core.transcript.events import AgentSpec
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import all_agents, config_or_defaults
from nucleic.operations.doctor import agents_in_use
from nucleic.operations.doctor.findings import Verdict, ok, problem, warning
from nucleic.operations.service.probes import is_logged_in_there
from nucleic.operations.sessions.agents import spec_for
from nucleic.processes import launcher
from nucleic.workers.runtime.launch import adapter_for, environment_for_checks
from nucleic.workers.runtime.login_probe import is_logged_in

_VERSION = re.compile(r"\d+\.\d+\.\d+[-.\w]*")
_VERSION_TIMEOUT_S = 10.0


def agents(caller: Caller) -> Iterator[Verdict]:
    config = config_or_defaults(caller.home)
    missing: dict[str, NucleicError] = {}
    known, in_use = all_agents(config), agents_in_use.names(caller, config)
    for name, agent in known.items():
        spec, env = spec_for(name, agent, (), None), {**caller.env, **agent.env}
        try:
            # Run it outside any repository, whose hooks might run.
            adapter = adapter_for(spec, "/", env)
        except NucleicError as error:
            missing[name] = error
        else:
            verdicts = _installed(caller, spec, adapter, env)
            yield from verdicts if name in in_use else agents_in_use.as_remarks(verdicts)
    for name, cause in missing.items():
        if name not in in_use and len(missing) < len(known):
            yield ok(f"{name} is not installed.", cause.fix)
        else:
            yield problem(cause.message, cause.fix)


def tested_versions(adapter: str) -> list[str]:
    """List the agent's versions for which the adapter is tested against recordings."""
    recordings = resources.files("nucleic.fixtures") / adapter
    folders = recordings.iterdir() if recordings.is_dir() else ()
    return sorted(folder.name for folder in folders if _VERSION.fullmatch(folder.name))


def _installed(
    caller: Caller, spec: AgentSpec, adapter: Adapter, env: Mapping[str, str]
) -> Iterator[Verdict]:
    try:
        adapter.argv()
        if not adapter.programs:  # An unknown agent may not accept --version.
            yield ok(f"{spec.name} is installed.")
            return
        argv = [*adapter.launch.program, "--version"]
        probe = launcher.ProcessSpec(
            "version_probe", argv, "/", environment_for_checks(adapter, env)
        )
        done = launcher.run(probe, _VERSION_TIMEOUT_S)
    except NucleicError as error:
        yield problem(f"{spec.name}: {error.message}", error.fix)
        return
    except OSError as error:
        yield problem(f"{spec.name} cannot be run: {error.strerror}.", adapter.install_fix)
        return
    if done.code != 0:
        how = "did not answer" if done.code is None else f"exited with {done.code}"
        yield problem(f"{spec.name} does not work: --version {how}.", adapter.install_fix)
        return
    yield _version(spec, adapter, done.stdout.decode(errors="replace"))
    if adapter.login_probe() is not None:
        yield _login(caller, spec, adapter, env)


def _version(spec: AgentSpec, adapter: Adapter, printed: str) -> Verdict:
    found, tested = _VERSION.search(printed), tested_versions(adapter_name(spec))
    version = found[0] if found else "of unknown version"
    if is_older(version, adapter.lowest_version):
        message = (
            f"{spec.name} {version} is too old: Nucleic needs {adapter.lowest_version} or newer."
        )
        return problem(message, adapter.install_fix)
    if version in tested:
        return ok(f"{spec.name} {version} is a version that Nucleic is tested with.")
    if not tested:
        return ok(f"{spec.name} {version} is installed.")
    return warning(
        f"{spec.name} {version} is untested: Nucleic is tested with {', '.join(tested)}.",
        f"if it misbehaves: {adapter.install_fix}@{tested[-1]}",
    )


def _login(caller: Caller, spec: AgentSpec, adapter: Adapter, env: Mapping[str, str]) -> Verdict:
    """Checks the agent's login. The service's answer is preferred, as it starts the agents."""
    there = is_logged_in_there(caller, spec, "/", env)
    match there or is_logged_in(adapter, env):
        case True if there is False:
            return problem(
                f"{spec.name} is logged in here, but not when the service starts it. On macOS, a "
                "service that SSH or launchd started may have no access to the Keychain.",
                "when no turn is running, in a terminal on the desktop: nucleic service stop; "
                "nucleic service uninstall; nucleic service start",
            )
        case True:
            return ok(f"{spec.name} is logged in.")
        case False:
            return problem(f"{spec.name} is not logged in.", adapter.login_fix)
        case _:
            message = f"{spec.name} did not say whether it is logged in."
            return warning(message, f"if a turn fails: {adapter.login_fix}")
