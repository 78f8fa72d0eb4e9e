"""Lends the conversation to the agent's own terminal interface, and takes it back."""

from nucleic.core.transcript import events as e
from nucleic.workers.logic.agent_lifecycle import Lifecycle
from nucleic.workers.logic.ports import World

LOOK_S = 0.1


class Handover:
    """Two agents never share a conversation, so each side is swept away before the other starts."""

    def __init__(self, world: World, agent: Lifecycle) -> None:
        self._world = world
        self._agent = agent
        self._has_swept = False

    def advance(self, external: e.ExternalRequested, *, has_chore: bool) -> None:
        world, agent = self._world, self._agent
        if agent.dialogue is not None:
            agent.end("the session was opened in a terminal")
        elif agent.is_ending or has_chore:
            return
        elif world.is_alive(external):
            if not world.journal.state.is_lent:
                world.journal.record([e.ExternalOpened()])
                world.journal.sync()
        elif not self._has_swept:
            self._has_swept = True
            agent.end("its terminal interface has exited")
        else:
            world.journal.record([e.ExternalClosed()])
            self._has_swept = False
