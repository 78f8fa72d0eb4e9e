"""The steps of an attempt whose session is on the cluster.

Its node runs the check and the reviewer, so those go on while this machine sleeps. The work then
comes here, and the check that counts runs on the merged result before it lands.
"""

import contextlib
from dataclasses import replace

from nucleic.api import Client
from nucleic.api.client import acting_as
from nucleic.cluster import placing
from nucleic.cluster.connections import NodeClient, node_client
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session
from nucleic.core.workflows import allowances, prompts
from nucleic.core.workflows import entries as e
from nucleic.operations.merge.queue import MergeOptions
from nucleic.operations.merge.results import MergeResult
from nucleic.store.config.repo_config import settings_for
from nucleic.sync.travel import fetching
from nucleic.sync.travel.landing import RemoteMerge
from nucleic.sync.travel.operations import TravelOperations
from nucleic.sync.travel.records import Travelled
from nucleic.workflows import judging, session_steps
from nucleic.workflows.context import Context
from nucleic.worktrees.refusals import Refusal

_CONFLICT_GONE = (
    "It conflicted with newer commits, which are now merged in. See that it still works."
)


def start(c: Context) -> None:
    (options, origin), task = session_steps.how_to_start(c), c.task
    is_judged = task.is_checked or task.review is not None
    options = replace(
        options,
        cluster=True,
        cpu=task.cpu,
        memory=task.memory,
        constraints=task.constraints,
        verify=task.is_checked,
        check=task.check,
        review=task.review,
        rounds=task.rounds if is_judged else None,
        budget_usd=allowances.first_usd(c.state, c.around),
    )
    placing.run(c.caller, options, origin)
    c.record(e.SessionCreated(session=c.id, created=c.id))


def read_work(c: Context) -> None:
    with node_client(c.caller, _session(c).host or "") as node:
        travel, travelled = _travelled(c, node)
        export = fetching.take_work(travel.peer, travelled, for_landing=False)
        # This is read after the files, so its verdict lapses if they have changed since.
        now, changes = node.session(c.id), node.diff(c.id, patch=False).files
        if now.status != "idle":
            raise Refusal("session_busy", "It is at work again.", "")
        if changes and c.task.review is not None and now.review != "approved":
            fix = f"nucleic send {_session(c).name} TEXT"
            raise Refusal("lapsed", "Its files have changed since they were reviewed.", fix)
        seq, tree = now.finished_seq or 0, export.tree
        work = e.Work(seq=seq, tree=tree, checkpoint_tree=tree, rounds=now.rounds or 0)
        judging.record_work(c, work, changes, _command(c), lambda: node.reply(c.id))


def land(c: Context) -> None:
    def guard(tree: str) -> None:
        now = c.log.read()
        if tree != c.work.tree:
            raise Refusal("lapsed", "Its files have changed since they were judged.", "")
        if now.paused is not None or now.generation != c.state.generation:
            raise Refusal("withdrawn", "The user has stopped it meanwhile.", "")

    def on_result(result: MergeResult) -> None:
        if result.outcome in ("landed", "up_to_date"):
            c.end("landed", commit=result.commit or merge.landed_commit(result.target or ""))

    with node_client(c.caller, _session(c).host or "") as node:
        travel, travelled = _travelled(c, node)
        options = MergeOptions("squash", c.state.started.branch, None, False, False, guard)
        own = session_steps.membership_of(c).model_copy(update={"judged": "never"})
        merge = RemoteMerge(node, travel.peer, travelled, options, own, on_result)
        result = merge.run()
    if result.code == "lapsed":
        c.record(e.WorkLapsed(session=c.id))
    elif result.outcome not in ("landed", "up_to_date"):
        judging.object_to(c, "landing", result, _command(c))


def send_back(c: Context) -> None:
    attempt, objection = c.attempt, c.attempt.objection
    assert objection is not None
    last_round = attempt.rounds_before + c.task.rounds
    prompt = prompts.feedback(attempt.rounds + 1, last_round, objection.feedback or _CONFLICT_GONE)
    c.record(e.SentBack(session=c.id, prompt=prompt, tree=c.work.tree))


def deliver(c: Context) -> None:
    returned, client = c.attempt.returned, _client(c)
    assert returned is not None and returned.prompt is not None and c.seen is not None
    # A turn since then shows that an earlier engine has done this. The node words a conflict.
    if c.seen.work_seq <= returned.work_seq and not client.update(c.id, fix=True)[0].handed_over:
        client.send(c.id, returned.prompt, command_id=f"{c.state.id}/round/{c.attempt.rounds}")
    c.record(e.Delivered(session=c.id))


def raise_budget(c: Context) -> None:
    _client(c).resume(c.id, budget_usd=allowances.raised_usd(c.state, c.around, c.attempt))


def reopen(c: Context) -> None:
    session, is_chosen = _session(c), c.step.action == "choose"
    is_halted = session.status in ("failed", "stopped", "interrupted", "limited")
    if is_halted and not allowances.is_used_up(c.attempt, c.around):
        _client(c).resume(c.id)
    c.record(e.Reopened(session=c.id, generation=c.state.generation, is_chosen=is_chosen))


def kill(c: Context) -> None:
    if c.seen is not None and c.seen.is_live:
        _client(c).kill(c.id)
    c.record(e.Halted(session=c.id, generation=c.state.generation))


def remove(c: Context) -> None:
    """A node that cannot be reached, or a session with more work, is left to the user."""
    with contextlib.suppress(NucleicError):
        _client(c).remove(c.id, only_landed=True)
    c.record(e.Removed(session=c.id, removed=c.id))


def _client(c: Context) -> Client:
    return acting_as(c.caller)


def _session(c: Context) -> Session:
    assert c.seen is not None
    return c.seen.session


def _travelled(c: Context, node: NodeClient) -> tuple[TravelOperations, Travelled]:
    travel = node._travel()
    if (travelled := travel.travelled(c.id)) is None:
        message = f"{node.host} does not have its code."
        raise NucleicError("not_travelled", message, "remove the session", Exit.REFUSED)
    return travel, travelled


def _command(c: Context) -> str | None:
    return c.task.check or settings_for(c.caller.home, c.state.started.repo).check
