"""What a watch's step works with: the watch as it stood when the step was decided."""

import os
from dataclasses import dataclass
from functools import cached_property

from nucleic.core.session.state import State
from nucleic.core.session.status import describe
from nucleic.core.workflows.entries import Entry
from nucleic.core.workflows.watch import planning
from nucleic.core.workflows.watch.entries import WatchEnded
from nucleic.core.workflows.watch.fold import Fix, Watch
from nucleic.operations.caller import Caller
from nucleic.operations.pull_requests.watch.activity import Activity
from nucleic.operations.pull_requests.watch.github import WatchedPullRequest
from nucleic.store.home import Home, SessionFolder
from nucleic.store.runtime import Runtime, watch_environment_id
from nucleic.store.transcript.loading import load
from nucleic.store.workflows.logs import WorkflowLog


@dataclass(frozen=True)
class Context:
    home: Home
    id: str
    watch: Watch
    now: planning.Circumstances

    @cached_property
    def caller(self) -> Caller:
        env = Runtime.of(self.home).load_environment(watch_environment_id(self.folder.id))
        return Caller(self.home, env or dict(os.environ), lambda _text: None)

    @cached_property
    def github(self) -> WatchedPullRequest:
        return WatchedPullRequest(self.watch.opened.url, str(self.home.root), self.caller.env)

    @property
    def folder(self) -> SessionFolder:
        return self.home.session(self.watch.opened.session)

    @property
    def fix(self) -> Fix:
        assert self.watch.fix is not None
        return self.watch.fix

    def session_now(self) -> State:
        return load(self.folder).state

    def record(self, *entries: Entry) -> None:
        WorkflowLog(self.home, self.id).append(*entries)

    def activity_if_open(self) -> Activity | None:
        """Ends the watch if its pull request is no longer open."""
        if (activity := self.github.activity()).state == "OPEN":
            return activity
        self.record(WatchEnded(cause="merged" if activity.state == "MERGED" else "closed"))
        return None

    def may_act(self, session: State) -> bool:
        """The user may have steered the session or stopped the watch since the step was decided."""
        state = WorkflowLog(self.home, self.id).read()
        is_on = state.paused is None and state.watch is not None and state.watch.ending is None
        return is_on and planning.is_at_rest(describe(session))
