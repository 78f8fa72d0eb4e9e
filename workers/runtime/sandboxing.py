"""Puts a session's agent and scripts in its sandbox. An unsandboxed session's stay as they are."""

import os
from collections.abc import Callable, Mapping
from functools import partial

from nucleic.adapters.base import Adapter
from nucleic.core.destinations import HostList
from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.processes.launcher import ProcessSpec
from nucleic.processes.sandbox import records
from nucleic.processes.sandbox.profile import Gate
from nucleic.processes.sandbox.records import Record
from nucleic.store.files import delete_tree
from nucleic.store.home import Home, SessionFolder
from nucleic.workers.logic.network_access import HostNeeds
from nucleic.workers.runtime.agent_home import entries_to_keep
from nucleic.workers.runtime.agent_needs import extras_for
from nucleic.workers.runtime.gates import UnaskingGate
from nucleic.workers.runtime.shared_logins import LoginKeeper
from nucleic.worktrees.sandboxed import inner_repository
from nucleic.worktrees.sandboxed.confinement import Extras, confined

GateFor = Callable[[HostNeeds], Gate]


def unasked(home: Home, state: State, report: Callable[[str], None]) -> GateFor:
    """For a process outside the worker, where nobody can be asked. `report` hears of refusals."""
    return partial(UnaskingGate, home, state, report)


def for_agent(
    spec: ProcessSpec, home: Home, state: State, adapter: Adapter, gate_for: GateFor
) -> ProcessSpec:
    if not state.setup.sandbox:
        return spec
    record = _record(state.setup.place.worktree, state)
    return _confined(spec, record, extras_for(adapter, spec, home, state, record), gate_for)


def for_script(spec: ProcessSpec, state: State, gate_for: GateFor) -> ProcessSpec:
    """A script gets neither the agent's login nor its variables."""
    if not state.setup.sandbox:
        return spec
    return _confined(spec, _record(spec.cwd, state), Extras(), gate_for)


def before_turn(state: State, env: Mapping[str, str]) -> None:
    inner_repository.refresh_refs(_record(state.setup.place.worktree, state), env)


def delete_caches(folder: SessionFolder) -> None:
    """Empties a removed session's own folders, except for what its agent needs to resume."""
    if not (own_home := folder.sandbox / "home").is_dir():
        return
    LoginKeeper(folder).close()  # A killed worker may have left a renewal unsaved.
    names = os.listdir(own_home)
    caches = (own_home / name for name in set(names) - set(entries_to_keep(names)))
    # The last two hold copies of the user's login and settings.
    for path in (*caches, *(folder.sandbox / name for name in ("tmp", "logins", "copies"))):
        if path.is_dir():
            delete_tree(path)
        else:
            path.unlink(missing_ok=True)


def _confined(spec: ProcessSpec, record: Record, extras: Extras, gate_for: GateFor) -> ProcessSpec:
    # These gates read `[sandbox] hosts` for each connection, so that an edit applies at once.
    needs = HostNeeds(HostList(extras.hosts), HostList(extras.unneeded_hosts))
    return confined(spec, record, extras, lambda hosts_at_start: gate_for(needs))


def _record(worktree: str, state: State) -> Record:
    record = records.find(worktree)
    if record is None or record.session_id != state.id or not os.path.isdir(record.repository):
        raise NucleicError(
            "no_sandbox",
            f"Nothing was run, because its sandbox's folder {records.folder_of(worktree)} is gone.",
            f"move {worktree} away, so that it is rebuilt from its last checkpoint",
        )
    return record
