"""Starting, reading and steering sessions."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from nucleic.api.declaring import arguments_from, operation
from nucleic.api.methods.base import Base
from nucleic.core.session.info import LACKS_FILES, Session
from nucleic.operations.declarations import AgentsMayNot
from nucleic.operations.sessions import lookup
from nucleic.operations.sessions.results import OutputPage, Script
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.operations.sessions.uploads import Upload
from nucleic.store.sessions import listing

if TYPE_CHECKING:
    from datetime import date

    from nucleic.core.risk import Mode, OnAsk
    from nucleic.core.transcript.records import Record
    from nucleic.operations.results import Agent, Repository
    from nucleic.operations.sessions.following import Follower
    from nucleic.operations.sessions.watching import Watcher
    from nucleic.operations.usage.results import UsageSummary

_BUDGETS = ("budget_usd", "budget_tokens", "day_budget_usd", "day_budget_tokens")
_OF_THE_LOOP = ("verify", "check", "review", "land", "after")


class SessionMethods(Base):
    @operation(
        "control",
        "by_id",
        AgentsMayNot("have Nucleic check, review or land work", when_given=_OF_THE_LOOP),
        host_needs_one_of=("repo",),
    )
    @arguments_from(RunOptions)
    def run(self, options: RunOptions) -> Session:
        """Starts a session, and returns once its worktree exists.

        Calls with the same `command_id` make only one session.
        """
        if options.cluster:
            from nucleic.cluster import placing

            return placing.run(self._caller, options)
        if options.needs_engine:
            from nucleic.operations.workflows import judged_runs

            return judged_runs.run(self._caller, options)
        from nucleic.operations.sessions import starting

        return starting.run(self._caller, options)

    @operation("control", "reads")
    def repositories(self) -> list[Repository]:
        """Those of all sessions, and those where `web` or `pair` was typed. The latest is first."""
        from nucleic.operations.repositories import known

        return known.repositories(self._caller)

    @operation("control", "reads")
    def agents(self) -> list[Agent]:
        """The built-in and configured agents, installed or not. None of them is run."""
        from nucleic.operations.sessions import agents

        return agents.described(self._caller)

    @operation("view", "reads")
    def sessions(
        self,
        *,
        archived: bool = False,
        status: str | None = None,
        repo: str | os.PathLike[str] | None = None,
        group: str | None = None,
    ) -> list[Session]:
        """Those that need a person come first. Long texts are cut; `session` has them whole."""
        self._reconcile_landings()
        return lookup.sessions(
            self._caller, archived=archived, status=status, repo=repo, group=group
        )

    @operation("view", "reads")
    def session(self, session: str, *, brief: bool = False) -> Session:
        """With `brief`, long texts are cut as in `sessions` and `conflicts` is left empty."""
        self._reconcile_landings()
        if brief:
            return listing.session(self._caller.home, self._folder(session))
        from nucleic.operations.sessions import reading

        return reading.session_in_full(self._caller, self._folder(session))

    @operation("view", "reads")
    def resolve(self, session: str, *, prefix: bool = False) -> str:
        """The session's id. With `prefix`, the start of a name or id will do if it is unique."""
        return lookup.folder_of(self._caller, session, prefix=prefix).id

    @operation("view", "reads", remote="own")
    def events(self, session: str, *, since: int = 0, last: int | None = None) -> Iterator[Record]:
        """The stored events after seq `since`; at most the `last` ones."""
        from nucleic.operations.sessions import reading

        folder = self._folder(session)
        return reading.events(folder, reading.start_after(folder, since, last))

    @operation("view", "reads")
    def script_output(self, session: str, script: Script, *, offset: int = 0) -> OutputPage:
        """One page of all that a script printed. Its `next_offset` leads to the next."""
        from nucleic.operations.sessions import script_outputs

        return script_outputs.page(self._folder(session), script, offset)

    @operation("view", "reads", remote="own")
    def follow(
        self, session: str, *, since: int = 0, last: int | None = None, coalesced: bool = False
    ) -> Follower:
        """As `events`, then each new one. `coalesced` joins text deltas that come together."""
        from nucleic.operations.sessions import following, reading

        folder = self._folder(session)
        after = reading.start_after(folder, since, last)
        return following.follow(self._caller, folder, after, coalesced)

    @operation("view", "reads", remote="own")
    def watch(self) -> Watcher:
        """A feed of batches: first all of `sessions`, then those that change and those that go."""
        from nucleic.operations.sessions.watching import Watcher

        return Watcher(self._caller, self._reconcile_landings)

    @operation("view", "reads")
    def wait_for_reply(self, session: str) -> Session:
        """As `wait`, but returns as soon as only the last turn's checkpoint is left to do."""
        from nucleic.operations.sessions import replies

        return replies.wait_for_reply(self._caller, self._folder(session))

    @operation("view", "reads")
    def reply(self, session: str) -> str | None:
        """What the agent said in its latest turn, after its last tool call."""
        from nucleic.operations.sessions import reading

        return reading.reply(self._folder(session))

    @operation("view", "reads")
    def wait(
        self,
        *sessions: str,
        first: bool = False,
        through_approvals: bool = False,
        timeout_s: float | None = None,
    ) -> list[Session]:
        """Until all of them (or the `first`) need a person or have ended. Returns those."""
        from nucleic.operations.sessions import waiting

        folders = [self._folder(session) for session in sessions]
        return waiting.wait(
            self._caller,
            folders,
            first=first,
            through_approvals=through_approvals,
            timeout_s=timeout_s,
        )

    @operation("control", "by_id")
    def send(
        self,
        session: str,
        text: str,
        *,
        delivery: Literal["queue", "steer", "interrupt"] = "queue",
        attachments: Sequence[Upload] = (),
        command_id: str | None = None,
    ) -> Session:
        """Calls with one `command_id` send one prompt."""
        from nucleic.operations.sessions import steering

        folder = self._folder(session)
        return steering.send(self._caller, folder, text, delivery, command_id, attachments)

    @operation("control", "by_receipt")
    def unsend(self, session: str) -> list[str]:
        """Withdraws the prompts that the agent has not been given yet, and returns their texts."""
        from nucleic.operations.sessions import steering

        return steering.unsend(self._caller, self._folder(session))

    @operation("view", "reads")
    def attachment(self, session: str, seq: int, index: int = 0) -> Upload:
        """One of the attachments of the `prompt_queued` event at `seq`, counted from 0."""
        from nucleic.operations.sessions import attaching

        return attaching.stored(self._folder(session), seq, index)

    @operation("control", "by_id")
    def interrupt(self, session: str) -> Session:
        """Ends the turn, and holds the queue until the next `send` or `resume`."""
        from nucleic.operations.sessions import steering

        return steering.interrupt(self._caller, self._folder(session))

    @operation("control", "by_id")
    def kill(self, session: str) -> Session:
        """Ends the session's processes. Its worktree, queue and conversation are kept."""
        from nucleic.operations.sessions import steering

        return steering.kill(self._caller, self._folder(session))

    @operation("control", "by_id", AgentsMayNot("change a budget", when_given=_BUDGETS))
    def resume(
        self,
        session: str,
        *,
        budget_usd: float | None = None,
        budget_tokens: int | None = None,
        day_budget_usd: float | None = None,
        day_budget_tokens: int | None = None,
    ) -> Session:
        """Goes on with what was cut off, then with the queue. Rebuilds a deleted worktree.

        A budget that is given replaces the session's own, or today's for all sessions.
        """
        from nucleic.operations.sessions import steering
        from nucleic.operations.usage import budgets

        budget = budgets.checked(budget_usd, budget_tokens)
        for_today = budgets.checked(day_budget_usd, day_budget_tokens, "--day-budget")
        folder = self._folder(session)
        if listing.session(self._caller.home, folder).health in LACKS_FILES:
            from nucleic.operations.repositories import repair

            repair.rebuild_worktree(self._caller, folder)
        resumed = steering.resume(self._caller, folder, budget, for_today)
        if resumed.watch is None:
            return resumed
        from nucleic.operations.pull_requests.watch import control

        return control.resume(self._caller, folder, resumed)

    @operation(
        "control", "by_receipt", AgentsMayNot("open a session in a terminal"), remote="local_only"
    )
    def open(self, session: str) -> Session:
        """Runs the agent's own interface on this process's terminal, until that exits."""
        from nucleic.operations.sessions import terminal

        return terminal.open_in_terminal(self._caller, self._folder(session))

    @operation("view", "reads")
    def usage(
        self, *, since: str | date | None = None, until: str | date | None = None
    ) -> UsageSummary:
        """Tokens and cost by day, repository and agent. Days are local, and both ends count."""
        from nucleic.operations.usage import summary

        return summary.total_up(self._caller, since, until)

    @operation("control", "by_id", AgentsMayNot("change a session's settings"))
    def configure(
        self,
        session: str,
        *,
        approve: Mode | None = None,
        on_ask: OnAsk | None = None,
        model: str | None = None,
        verbose: bool | None = None,
    ) -> Session:
        """A new mode also settles waiting requests. A new model is used from the next turn."""
        from nucleic.operations.sessions import settings

        folder = self._folder(session)
        return settings.configure(self._caller, folder, approve, on_ask, model, verbose)
