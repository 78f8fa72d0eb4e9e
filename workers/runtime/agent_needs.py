"""Works out what an agent needs in its sandbox: its program, its login, its set-up and its API."""

import os

from nucleic.adapters.base import Adapter
from nucleic.adapters.needs import hosts_of
from nucleic.core.session.state import State
from nucleic.processes.launcher import ProcessSpec
from nucleic.processes.sandbox.records import Record
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.workers.runtime import agent_home, carried_conversation
from nucleic.workers.runtime.users_files import UsersFiles
from nucleic.worktrees.sandboxed.confinement import Extras


def extras_for(
    adapter: Adapter, spec: ProcessSpec, home: Home, state: State, record: Record
) -> Extras:
    """This also prepares the sandbox's home, so call it only for an agent that is to start."""
    launch, folder = adapter.launch, home.session(state.id)
    user = UsersFiles(spec.env, home, record)
    needs = adapter.needs(user)
    furnished = agent_home.furnish(folder, needs, user)
    if launch.fork_at:
        carried_conversation.unpack(folder)
    table = LiveConfig(home)().agents.get(state.setup.agent.name)
    # A file that the user named in the agent's command or flags is part of its set-up.
    words = (word.rpartition("=")[2] for word in (*launch.program, *launch.args))
    named = [word for word in words if os.path.isfile(word) and user.may_share(word)]
    served = filter(None, (launch.endpoint, *launch.tool_servers.values()))
    return Extras(
        programs=[spec.argv[0]],
        read=[*named, *furnished.read],
        write=furnished.write,
        variables=[*needs.variables, *(table.env if table else ())],
        env=needs.env,
        home_links=furnished.links,
        hosts=[*needs.hosts, *hosts_of(endpoint.url for endpoint in served)],
        unneeded_hosts=needs.unneeded_hosts,
        served_port=state.setup.port,
    )
