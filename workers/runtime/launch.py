"""Works out the command and the environment with which a session's processes are started."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace

from nucleic.adapters.base import Adapter, Endpoint, Launch
from nucleic.adapters.loopback import without_proxy_for_loopback
from nucleic.adapters.registry import ADAPTERS, adapter_name
from nucleic.core.delegation import server_name
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.state import State
from nucleic.core.transcript.events import AgentSpec
from nucleic.processes.launcher import ProcessSpec
from nucleic.processes.sandbox import records
from nucleic.processes.tree import MARKER
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime, agent_marker, environment_id
from nucleic.worktrees.git import without_repository
from nucleic.worktrees.sandboxed.confinement import own_folders
from nucleic.worktrees.setup.creation import commit_folders


@dataclass(frozen=True)
class AgentPlan:
    adapter: Adapter
    env: dict[str, str]
    account: str  # A digest that changes when the agent would use another login.

    def process_spec(self) -> ProcessSpec:
        return ProcessSpec("agent", self.adapter.argv(), self.adapter.launch.cwd, self.env)


def plan_launch(
    state: State,
    env: Mapping[str, str],
    *,
    resume: bool,
    endpoint: Endpoint | None = None,
    tools: Endpoint | None = None,
) -> AgentPlan:
    place, spec = state.setup.place, state.setup.agent
    if state.admin_dir is None or not os.path.isdir(place.worktree):
        raise NucleicError(
            "worktree_missing",
            f"Its worktree {place.worktree} is gone. What it committed is on {place.branch}.",
            "put the folder back",
        )
    subfolder = os.path.normpath(os.path.join(place.worktree, place.subfolder))
    cwd = subfolder if os.path.isdir(subfolder) else place.worktree
    fork, is_sandboxed = state.fork_from if resume else None, state.setup.sandbox
    record = records.find(place.worktree) if is_sandboxed else None
    git_folders = () if is_sandboxed else commit_folders(place, state.admin_dir)
    launch = replace(
        _launch(spec, cwd, env),
        resume_id=fork.native_id if fork else state.native_id if resume else None,
        fork_at=fork.position if fork else None,
        model=state.wanted_model,
        plan=state.planning,
        repo=place.repo,
        writable=(place.worktree, *git_folders),
        sandboxed=is_sandboxed,
        own_home=str(own_folders(record)[0]) if record else None,
        usage_cursor=state.usage_cursor,
        endpoint=endpoint,
        tool_servers={server_name(state.id): tools} if tools else {},
    )
    adapter = ADAPTERS[adapter_name(spec)](launch)
    login = [env.get(name, "") for name in ("HOME", *adapter.account_variables)]
    account = hashlib.sha256(os.fsencode("\0".join([state.id, *login]))).hexdigest()[:16]
    own = adapter.environment({**env, "PWD": cwd})
    return AgentPlan(adapter, without_proxy_for_loopback(own) if tools else own, account)


def adapter_for(spec: AgentSpec, cwd: str, env: Mapping[str, str]) -> Adapter:
    """Make an adapter for the checks that run before there is a session."""
    # These run unconfined, so they must not find settings that a sandboxed agent wrote.
    cwd = record.repo if (record := records.find(cwd)) else cwd
    launch = _launch(spec, cwd, env)
    for word in (*launch.program, *launch.args):
        path = word.rpartition("=")[2]
        if os.path.isabs(path) and os.path.isfile(path) and (record := records.find(path)):
            raise NucleicError(
                "outside_sandbox",
                f"{spec.name} was not started, because a sandboxed agent can change {path}.",
                f"name a file outside {record.worktree}",
                Exit.REFUSED,
            )
    return ADAPTERS[adapter_name(spec)](launch)


def environment_for_checks(adapter: Adapter, env: Mapping[str, str]) -> dict[str, str]:
    """The user's shell may be in a sandboxed worktree, which an unconfined agent must not find."""
    return adapter.environment(_without_sandboxed_path(env) | {"PWD": adapter.launch.cwd})


def _without_sandboxed_path(env: Mapping[str, str]) -> dict[str, str]:
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    kept = (each for each in folders if not (os.path.isabs(each) and records.find(each)))
    return {**env, "PATH": os.pathsep.join(kept)}


def session_environment(home: Home, state: State) -> dict[str, str]:
    """Build the session's environment from that of the shell that started it."""
    env = Runtime.of(home).load_environment(
        environment_id(state.id, state.setup.agent.name, state.first_agent)
    )
    if env is None:
        raise NucleicError(
            "environment_lost",
            "The environment that it was started with is gone from the runtime folder.",
            "use a shell in which the agent is logged in",
        )
    return session_environment_from(env, home, state)


def session_environment_from(base: Mapping[str, str], home: Home, state: State) -> dict[str, str]:
    return build_environment(
        base,
        session_id=state.id,
        repo=state.setup.place.repo,
        port=state.setup.port,
        marker=agent_marker(home, state.id),
    )


def build_environment(
    base: Mapping[str, str], *, session_id: str, repo: str, port: int | None, marker: str
) -> dict[str, str]:
    """Add the variables that tell an agent or a script about its session.

    The marker is inherited by every process that they start, so that those can be found and ended.
    """
    env = without_repository(base)
    if port is not None:
        env["NUCLEIC_PORT"] = str(port)
    return env | {"NUCLEIC_SESSION": session_id, "NUCLEIC_REPO": repo, MARKER: marker}


def find_program(spec: AgentSpec, env: Mapping[str, str]) -> str:
    wanted, path = spec.command[0], env.get("PATH", os.defpath)
    # A relative entry would find a program in whatever repository the agent is started in.
    folders = _without_sandboxed_path(env)["PATH"].split(os.pathsep)
    trusted = os.pathsep.join(filter(os.path.isabs, folders))
    program = shutil.which(wanted, path=trusted)
    if program is None:
        where = "is not an executable file" if os.sep in wanted else f"is not on this PATH: {path}"
        raise NucleicError(
            "agent_not_found",
            f"Cannot start {spec.name}, because {wanted} {where}",
            ADAPTERS[adapter_name(spec)].install_fix,
        )
    return program


def _launch(spec: AgentSpec, cwd: str, env: Mapping[str, str]) -> Launch:
    program = (find_program(spec, env), *spec.command[1:])
    return Launch(
        program, cwd, str(uuid.uuid4()), args=spec.args, model=spec.model, ask_all=spec.ask_all
    )
