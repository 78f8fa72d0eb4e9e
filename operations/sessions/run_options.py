"""The options of `run`. `Client.run`, the gateway and the schemas all take them from here."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from nucleic.core.risk import Mode, OnAsk
from nucleic.operations.sessions.uploads import Upload


@dataclass(frozen=True)
class RunOptions:
    prompt: str = ""  # It may be empty if there is an issue.
    _: KW_ONLY
    agent: str | None = None
    name: str | None = None
    group: str | None = None
    repo: str | os.PathLike[str] | None = None
    base: str | None = None
    model: str | None = None
    agent_args: Sequence[str] = ()
    approve: Mode | None = None
    on_ask: OnAsk = "wait"
    plan: bool = False
    verbose: bool = False
    worktree: bool = True
    setup: bool = True
    resume_on_limit: bool = False
    capture: bool | None = None
    budget_usd: float | None = None
    budget_tokens: int | None = None
    issue: str | None = None
    pull_request: str | None = None
    attachments: Sequence[Upload] = ()
    fallbacks: Sequence[str] = ()
    sandbox: bool | None = None  # None means that config.toml decides.
    verify: bool = False  # Run the repository's check after each turn.
    check: str | None = None  # Run this command instead.
    review: str | None = None  # The agent that reviews the work once the check passes.
    rounds: int | None = None  # How many turns the agent has to pass. The default is 3.
    land: bool = False
    after: Sequence[str] = ()  # It starts once these sessions have landed.
    delegate: bool = False
    # With a host: the repository on this machine whose code is sent. It is the current folder's
    # unless `repo` names one on the host.
    local_repo: str | os.PathLike[str] | None = None
    send_ignored: bool = False  # Also send the files that `.worktreeinclude` names.
    cluster: bool = False  # Let Nomad choose the machine.
    cpu: int | None = None  # In MHz.
    memory: int | None = None  # In MB.
    constraints: Sequence[str] = ()
    command_id: str | None = None

    @property
    def needs_engine(self) -> bool:
        given = (self.check, self.review, self.rounds)
        return self.verify or self.land or bool(self.after) or given != (None, None, None)
