"""Works out what an agent needs in its sandbox: its program, its login, its set-up and its API."""

import os
from urllib.parse import urlsplit

from nucleic.adapters.base import Adapter
from nucleic.core.session.state import State
from nucleic.processes.launcher import ProcessSpec
from nucleic.processes.sandbox.records import Record
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.worktrees.sandboxed.confinement import Extras


def extras_for(
    adapter: Adapter, spec: ProcessSpec, home: Home, state: State, record: Record
) -> Extras:
    table = LiveConfig(home)().agents.get(state.setup.agent.name)
    endpoint = adapter.launch.endpoint
    # A file that the user named in the agent's command or flags is part of its set-up.
    words = (word.rpartition("=")[2] for word in (*adapter.launch.program, *adapter.launch.args))
    return Extras(
        programs=[spec.argv[0]],
        read=[word for word in words if os.path.isabs(word) and os.path.isfile(word)],
        variables=[*adapter.account_variables, *(table.env if table else ())],
        hosts=[urlsplit(endpoint.url).netloc] if endpoint else [],
        served_port=state.setup.port,
    )
