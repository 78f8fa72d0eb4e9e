"""Stores what a node says about a session, in this machine's terms."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nucleic.api import Approval, Client
from nucleic.broker.announcements import announce_change
from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session
from nucleic.core.session.spending import Spent
from nucleic.store import placed
from nucleic.store.home import SESSION_ID, Home
from nucleic.store.placed import Placed
from nucleic.store.sessions import listing
from nucleic.store.shared_budgets import SharedBudgets

_OURS = (
    *("id", "name", "host", "cluster", "repo", "target", "created_at"),
    *("workflow", "workflow_name", "task"),
)


def change(
    home: Home, session_id: str, how: Callable[[Placed], Placed], *, durable: bool = True
) -> Placed | None:
    with placed.changing(home, session_id) as before:
        if before is None:
            return None
        if (after := how(before)) != before:
            placed.save(home, after, durable=durable)
    if after != before:
        announce_change(session_id)
    return after


def with_session(record: Placed, **changes: Any) -> Placed:
    return replace(record, session=replace(record.session, **changes))


def localised(record: Placed, theirs: Session) -> Session:
    """The node knows neither this machine's name for it, nor its repository or its workflow."""
    own = record.session
    kept = replace(theirs, **{name: getattr(own, name) for name in _OURS})
    return replace(kept, sandbox=own.sandbox or theirs.sandbox)


def localised_approval(record: Placed, approval: Approval) -> Approval:
    return replace(approval, session=record.id, session_name=record.session.name)


def observe(home: Home, node: Client, record: Placed, theirs: Session) -> Placed:
    """Stores the session as its node has just described it, unless a later state is stored."""
    asked = node.approvals(record.id) if theirs.status == "waiting" else []
    # An answer goes to the session that the request's id names, so that must be this one.
    own = (each for each in asked if each.id.rpartition("-")[0] == record.id)
    approvals = [localised_approval(record, each).to_dict() for each in own]
    _save_spending(home, node, record, theirs)

    def update(now: Placed) -> Placed:
        if (theirs.seq or 0) < (now.session.seq or 0) and theirs.health != "damaged":
            return replace(now, problem=None)
        return replace(
            now, session=localised(now, theirs), request=None, approvals=approvals, problem=None
        )

    is_lasting = not record.is_started or theirs.status == "archived"
    return change(home, record.id, update, durable=is_lasting) or record


def _save_spending(home: Home, node: Client, record: Placed, theirs: Session) -> None:
    own = record.session
    has_changed = (theirs.cost_usd, theirs.status, theirs.stage) != (
        own.cost_usd,
        own.status,
        own.stage,
    )
    if own.workflow is not None and has_changed and not own.is_child:
        cost_usd = node.compare(record.id)[0].cost_usd  # This includes its reviewers.
        spent = Spent(cost_usd=cost_usd, tokens_in=theirs.tokens_in, tokens_out=theirs.tokens_out)
        SharedBudgets(home.root).save_remote_share(own.workflow, record.id, spent)


def adopt(home: Home, parent: Placed, theirs: Session) -> Placed | None:
    """Takes on a fork, a reviewer or a child that a placed session has on its node."""
    if not SESSION_ID.fullmatch(theirs.id) or home.session(theirs.id).path.exists():
        return None
    try:
        names.check_label(wanted := theirs.name, "--name")
    except NucleicError:
        wanted = theirs.id
    with placed.changing(home, theirs.id) as known:
        if known is not None:
            return known if known.node == parent.node else None
        own = parent.session
        session = replace(
            theirs,
            name=reserve_name(home, wanted, theirs.id),
            host=own.host,
            cluster=True,
            repo=own.repo,
        )
        session = replace(session, workflow=None, workflow_name=None, task=None)
        session = replace(session, target=theirs.target and own.target)
        record = Placed(session=session, resources=parent.resources, node=parent.node)
        placed.save(home, record, durable=True)
    return record


def reserve_name(home: Home, wanted: str, session_id: str, *, is_fixed: bool = False) -> str:
    taken = {each.name for each in listing.current_sessions(home)}
    for name in [wanted] if is_fixed else names.variants(wanted):
        holder = placed.id_named(home, name)
        if holder is not None and placed.read(home, holder) is None and holder != session_id:
            placed.release_name(home, name)  # The command that took it was killed.
        is_an_id = name != session_id and placed.is_any_id(home, name)
        if name not in taken and not is_an_id and placed.reserve_name(home, name, session_id):
            return name
    raise NucleicError(
        "name_in_use",
        f"No session was started, because one is called {wanted!r} already.",
        "choose another --name",
        Exit.REFUSED,
    )


def shown(home: Home, record: Placed) -> Session:
    return placed.shown(home, [record])[0]
