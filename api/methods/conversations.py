"""Carrying a conversation on: from an agent's own interface, in a copy, or with another agent."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nucleic.api.declaring import operation
from nucleic.api.methods.base import Base, Folder
from nucleic.core.session.info import Session
from nucleic.operations.declarations import AgentsMayNot
from nucleic.operations.sessions.run_options import RunOptions

if TYPE_CHECKING:
    from nucleic.core.risk import Mode
    from nucleic.operations.conversations.results import Conversation

_NOT_THE_USERS = AgentsMayNot("read the user's own conversations")


class ConversationMethods(Base):
    @operation("control", "reads", _NOT_THE_USERS, host_needs_one_of=("repo",))
    def conversations(self, *, repo: Folder = None, agent: str | None = None) -> list[Conversation]:
        """Those that agents hold for the repository and that can be imported, the latest first."""
        from nucleic.operations.conversations import importing

        return importing.conversations(self._caller, repo, agent)

    @operation("control", "by_id", _NOT_THE_USERS, host_needs_one_of=("repo",))
    def import_conversation(
        self,
        native_id: str,
        *,
        repo: Folder = None,
        agent: str | None = None,
        name: str | None = None,
        group: str | None = None,
        model: str | None = None,
        approve: Mode | None = None,
        sandbox: bool | None = None,
        command_id: str | None = None,
    ) -> Session:
        """Makes a session from a copy of the conversation, and of its checkout's files."""
        from nucleic.operations.conversations import importing

        options = RunOptions(
            repo=repo,
            agent=agent,
            name=name,
            group=group,
            model=model,
            approve=approve,
            sandbox=sandbox,
            command_id=command_id,
        )
        return importing.import_conversation(self._caller, native_id, options)

    @operation("control", "by_id", AgentsMayNot("fork a session"))
    def fork(
        self,
        session: str,
        prompt: str = "",
        *,
        name: str | None = None,
        turn: int | None = None,
        agent: str | None = None,
        model: str | None = None,
        command_id: str | None = None,
    ) -> Session:
        """Makes a new session from its files and conversation, as they are or were after `turn`."""
        from nucleic.operations.conversations import forking

        options = RunOptions(prompt, name=name, agent=agent, model=model, command_id=command_id)
        return forking.fork(self._caller, self._folder(session), turn, options)

    @operation("control", "by_id", AgentsMayNot("hand a session to another agent"))
    def handoff(
        self,
        session: str,
        agent: str,
        prompt: str = "",
        *,
        model: str | None = None,
        command_id: str | None = None,
    ) -> Session:
        """Has another agent take over. With no `prompt`, it finishes any turn that was cut off."""
        from nucleic.operations.conversations import handoffs

        options = RunOptions(prompt, agent=agent, model=model, command_id=command_id)
        return handoffs.handoff(self._caller, self._folder(session), options)
