"""Hands the conversation to the agent's own terminal interface, and takes it back afterwards."""

from nucleic.core.transcript import events as e
from nucleic.workers.logic.agent_lifecycle import AgentLifecycle
from nucleic.workers.logic.ports import Ports

LOOK_S = 0.1


class TerminalHandover:
    """Ends one agent's processes before the other starts, so they never share a conversation."""

    def __init__(self, ports: Ports, agent: AgentLifecycle) -> None:
        self._ports = ports
        self._agent = agent
        self._has_swept = False

    def advance(self, external: e.ExternalRequested, *, has_job: bool) -> None:
        ports, agent = self._ports, self._agent
        if agent.connection is not None:
            agent.end("the session was opened in a terminal")
        elif agent.is_ending or has_job:
            return
        elif ports.is_alive(external):
            if not ports.journal.state.is_lent:
                ports.journal.record([e.ExternalOpened()])
                ports.journal.sync()
        elif not self._has_swept:
            self._has_swept = True
            agent.end("its terminal interface has exited")
        else:
            ports.journal.record([e.ExternalClosed()])
            self._has_swept = False
