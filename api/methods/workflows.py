"""Workflows, and several attempts at one task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nucleic.api.declaring import operation
from nucleic.api.methods.base import Base, Folder
from nucleic.operations.declarations import AgentsMayNot
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.operations.sessions.uploads import Upload

if TYPE_CHECKING:
    from nucleic.core.risk import Mode, OnAsk
    from nucleic.core.workflows.info import Workflow
    from nucleic.operations.review.comparison_results import Comparison
    from nucleic.operations.review.results import Diff
    from nucleic.operations.workflows.draft_results import WorkflowDraft
    from nucleic.operations.workflows.results import WorkflowPlan


class WorkflowMethods(Base):
    """`workflow` is always a workflow's id, or the name of the newest one that has it."""

    @operation("control", "reads", host_needs_one_of=("repo",))
    def check_workflow(
        self, text: str, *, file: str | None = None, repo: Folder = None
    ) -> WorkflowPlan:
        """Raises if the workflow could not start. `text` is the TOML, and `file` names it."""
        from nucleic.operations.workflows import starting

        return starting.check(self._caller, text, file, repo)

    @operation("control", "by_id", AgentsMayNot("start a workflow"), host_needs_one_of=("repo",))
    def start_workflow(
        self,
        text: str,
        *,
        file: str | None = None,
        repo: Folder = None,
        command_id: str | None = None,
    ) -> Workflow:
        """Starts the workflow whose TOML is `text`, and returns at once.

        `file` names it. If that is an absolute path, `resume_workflow` will read it again.
        """
        from nucleic.operations.workflows import starting

        return starting.start(self._caller, text, file, repo, command_id)

    @operation("view", "reads")
    def workflows(self) -> list[Workflow]:
        """Those of files and of `best_of`, the newest first."""
        from nucleic.operations.workflows import reading

        return reading.workflows(self._caller)

    @operation("view", "reads")
    def workflow(self, workflow: str) -> Workflow:
        from nucleic.operations.workflows import reading

        return reading.workflow(self._caller, workflow)

    @operation("view", "reads")
    def wait_for_workflow(
        self, workflow: str, *, through_approvals: bool = False, timeout_s: float | None = None
    ) -> Workflow:
        """Until it needs a person, or nothing more can run."""
        from nucleic.operations.workflows import reading

        return reading.wait(
            self._caller, workflow, through_approvals=through_approvals, timeout_s=timeout_s
        )

    @operation("control", "by_receipt", AgentsMayNot("stop a workflow"))
    def stop_workflow(self, workflow: str) -> Workflow:
        """Kills its sessions and starts no more. All work is kept, and it can be resumed."""
        from nucleic.operations.workflows import steering

        return steering.stop(self._caller, workflow)

    @operation("control", "by_id", AgentsMayNot("resume a workflow"))
    def resume_workflow(
        self,
        workflow: str,
        *,
        text: str | None = None,
        file: str | None = None,
        budget_usd: float | None = None,
    ) -> Workflow:
        """Goes on with all that has not landed. It reads the file again, unless `text` is given."""
        from nucleic.operations.workflows import steering

        return steering.resume(self._caller, workflow, text, file, budget_usd)

    @operation("view", "reads")
    def workflow_diff(
        self, workflow: str, *, patch: bool = True, binary: bool = True, paths: Sequence[str] = ()
    ) -> Diff:
        """All that it has landed, as one diff. The options are those of `diff`."""
        from nucleic.operations.review.diffs import DiffOptions
        from nucleic.operations.workflows import landed_work

        options = DiffOptions(None, patch, binary, False, paths)
        return landed_work.diff(self._caller, workflow, options)

    @operation("control", "by_receipt", AgentsMayNot("remove a workflow"))
    def remove_workflow(self, workflow: str) -> None:
        """Deletes the record of one that is not running. Its branch and its sessions are kept."""
        from nucleic.operations.workflows import removing

        removing.remove(self._caller, workflow)

    @operation(
        "control", "by_receipt", AgentsMayNot("draft a workflow"), host_needs_one_of=("repo",)
    )
    def draft_workflow(
        self,
        goal: str,
        *,
        agent: str | None = None,
        repo: Folder = None,
        model: str | None = None,
        budget_usd: float | None = None,
        command_id: str | None = None,
    ) -> WorkflowDraft:
        """Has an agent that can only read propose a workflow file. It is never started.

        Its session is removed however the call ends. Killing that session ends the call.
        """
        from nucleic.operations.workflows import drafting

        return drafting.draft(self._caller, goal, agent, repo, model, budget_usd, command_id)

    @operation("view", "reads")
    def compare(self, *sessions: str, group: str | None = None) -> list[Comparison]:
        """Ranks the sessions, or a group, by check, review and then size. The best is first."""
        from nucleic.operations.review import comparisons

        return comparisons.compare(self._caller, sessions, group)

    @operation("control", "by_id", AgentsMayNot("start a best-of"), host_needs_one_of=("repo",))
    def best_of(
        self,
        prompt: str,
        *,
        agents: Sequence[str],
        name: str | None = None,
        repo: Folder = None,
        base: str | None = None,
        check: str | None = None,
        review: str | None = None,
        rounds: int | None = None,
        approve: Mode | None = None,
        on_ask: OnAsk = "wait",
        sandbox: bool | None = None,
        budget_usd: float | None = None,
        budget_tokens: int | None = None,
        attachments: Sequence[Upload] = (),
        command_id: str | None = None,
    ) -> Workflow:
        """Gives one task to each agent, in a group named as the result is. Nothing lands.

        A budget is for each of the sessions.
        """
        from nucleic.operations.workflows import judged_runs

        options = RunOptions(
            prompt,
            name=name,
            repo=repo,
            base=base,
            check=check,
            review=review,
            rounds=rounds,
            approve=approve,
            on_ask=on_ask,
            sandbox=sandbox,
            budget_usd=budget_usd,
            budget_tokens=budget_tokens,
            attachments=attachments,
            command_id=command_id,
        )
        return judged_runs.best_of(self._caller, options, agents)
