"""Carries out a call about sessions on the cluster, on their nodes.

So a placed session is addressed like a local one, by every front end and in every operation.
"""

import contextlib
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nucleic.api import Approval, MergeResult, Removal, UpdateResult
from nucleic.api.methods.base import Base
from nucleic.cluster import placing, records, streams, unplaced
from nucleic.cluster.connections import LOST, NodeClient, node_client
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.model import Json
from nucleic.core.session.info import Session
from nucleic.operations.authorisation import refuse_inside_agent
from nucleic.operations.caller import Caller
from nucleic.operations.declarations import Operation
from nucleic.operations.review.diffs import pager_at
from nucleic.operations.sessions import lookup, waiting
from nucleic.store import placed
from nucleic.store.placed import Placed
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.snapshots import checkpoints

_ONE_BY_ONE = ("merge", "update", "prune")
# For these, what was last seen will do while the node is out of reach.
_FROM_RECORD = ("session", "approvals", "mark_seen")


def perform(
    client: Base, operation: Operation, arguments: Json, found: Mapping[str, Placed]
) -> Any:
    caller, name = client._caller, operation.name
    if operation.retry != "reads" and name != "mark_seen":
        refuse_inside_agent(caller, "control a session on another machine")
    record = next(iter(found.values()))
    if name == "resolve":
        return record.id
    if name == "compare":
        return operation.call(client, arguments)
    if name == "pager":
        return pager_at(record.session.repo or "/", caller.env)
    if name == "follow":
        return streams.PlacedFollower(caller, record.id, arguments)
    if name in ("wait", "wait_for_reply"):
        return _wait(caller, arguments, found)
    if name in _ONE_BY_ONE:
        results = []
        for text in dict.fromkeys(arguments["sessions"]):
            own = arguments | {"sessions": (text,)}
            is_local = text not in found
            results += (
                operation.call(client, own)
                if is_local
                else _results_of_one(caller, operation, own, {text: found[text]})
            )
        return results
    return _one(caller, operation, arguments, found)


def _results_of_one(
    caller: Caller, operation: Operation, arguments: Json, found: Mapping[str, Placed]
) -> Any:
    """In a merge or an update of several sessions, a refusal is a result and stops no other."""
    try:
        return _one(caller, operation, arguments, found)
    except NucleicError as error:
        if operation.name == "prune":
            raise
        [session] = (each.session for each in found.values())
        is_merge = operation.name == "merge"
        result = (MergeResult if is_merge else UpdateResult)(
            session=session.id,
            name=session.name,
            outcome="refused" if error.exit_code == Exit.REFUSED else "error",
            strategy=arguments.get("strategy", "squash" if is_merge else "merge"),
            target=arguments.get("into") or session.target,
            code=error.code,
            message=error.message,
            fix=error.fix,
            exit_code=error.exit_code,
        )
        if (report := arguments.get("on_result")) is not None:
            report(result)
        return [result]


def _wait(caller: Caller, arguments: Json, found: Mapping[str, Placed]) -> Any:
    given = arguments.get("sessions") or [arguments["session"]]
    ids = [found[text].id if text in found else lookup.folder_of(caller, text).id for text in given]
    ended = waiting.wait(
        caller,
        [caller.home.session(id) for id in ids],
        first=arguments.get("first", False),
        through_approvals=arguments.get("through_approvals", False),
        timeout_s=arguments.get("timeout_s"),
    )
    return ended if "sessions" in arguments else ended[0]


def _one(caller: Caller, operation: Operation, arguments: Json, found: Mapping[str, Placed]) -> Any:
    name, record = operation.name, next(iter(found.values()))
    arguments = _with_ids(arguments, found)
    if not record.is_started:
        is_change = operation.retry != "reads" and name != "mark_seen"
        with placing.alone(caller, record.id) if is_change else contextlib.nullcontext():
            record = placed.read(caller.home, record.id) or record
            if not record.is_started:
                return unplaced.perform(caller, name, arguments, record)
    host = record.session.host or ""
    if name in ("events", "replay"):
        return streams.stored(caller, host, lambda node: getattr(node, name)(**arguments))
    if "command_id" in operation.signature.parameters and caller.command_id:
        arguments = {"command_id": caller.command_id} | arguments  # The device may send it again.
    try:
        if record.problem is not None and name in _FROM_RECORD:
            return _from_record(caller, name, record)
        with node_client(caller, host) as node:
            return _on_node(caller, node, operation, arguments, record)
    except NucleicError as error:
        if error.code in LOST and name in _FROM_RECORD:
            return _from_record(caller, name, replace(record, problem=error.message))
        if error.code in LOST and name in ("fetch", "merge"):
            raise _with_last_copy(caller, record, error) from None
        is_lost = error.code in (*LOST, "unknown_session")
        if name == "remove" and is_lost and arguments.get("force"):
            return _forget(caller, record, is_purged=bool(arguments.get("purge")))
        raise


def _with_last_copy(caller: Caller, record: Placed, error: NucleicError) -> NucleicError:
    session, ref = record.session, Refs(record.id).travelled
    with contextlib.suppress(NucleicError):
        if checkpoints.find(Git(session.repo or "/", caller.env), ref):
            command = shlex.join(["git", "-C", session.repo or "", "branch", session.name, ref])
            fix = f"wait for it; or take the work as it was last copied here: {command}"
            return NucleicError(error.code, error.message, fix, error.exit_code)
    return error


def _with_ids(arguments: Json, found: Mapping[str, Placed]) -> Json:
    given = [arguments.get("session"), arguments.get("other"), *arguments.get("sessions", ())]
    nodes = {found[text].node if text in found else "" for text in given if text}
    if len(nodes) > 1:
        message = "Those sessions are on different machines, so they cannot be compared."
        raise NucleicError(
            "different_machines", message, "fetch them, and use git diff", Exit.REFUSED
        )
    ids = {key: found[arguments[key]].id for key in ("session", "other") if arguments.get(key)}
    if "sessions" in arguments:
        return (
            arguments | ids | {"sessions": tuple(found[text].id for text in arguments["sessions"])}
        )
    return arguments | ids


def _on_node(
    caller: Caller, node: NodeClient, operation: Operation, arguments: Json, record: Placed
) -> Any:
    home, name = caller.home, operation.name
    if operation.remote == "local_only":
        node._refuse(name.replace("_", " "))
    result = node._perform_named(name, arguments)
    if name == "restore":
        wanted = record.session.name
        with placed.changing(home, record.id):
            free = records.reserve_name(home, wanted, record.id)
        record = (
            records.change(home, record.id, lambda r: records.with_session(r, name=free)) or record
        )
    if name == "remove" and result.purged:
        placed.delete(home, record)
    elif operation.retry != "reads":
        # Whatever waits for the session next must not find the state from before this call.
        with contextlib.suppress(NucleicError):
            records.observe(home, node, record, node.session(record.id, brief=True))
    if name in ("remove", "kill"):
        placing.release(caller, record.id)
    if name in ("send", "resume", "restore", "fork"):
        placing.wake_follower(caller)
    return _localised(caller, result, record)


def _localised(caller: Caller, result: Any, record: Placed) -> Any:
    if isinstance(result, list):
        return [_localised(caller, each, record) for each in result]
    if isinstance(result, Approval):
        return records.localised_approval(record, result)
    if isinstance(result, Session):
        own = record if result.id == record.id else records.adopt(caller.home, record, result)
        return records.localised(own, result) if own else result
    return result


def _from_record(caller: Caller, name: str, record: Placed) -> Any:
    if name == "session":
        return records.shown(caller.home, record)
    return [Approval(**each) for each in record.approvals] if name == "approvals" else None


def _forget(caller: Caller, record: Placed, *, is_purged: bool) -> Removal:
    gone = {"status": "archived", "stage": None, "needs": None, "needs_text": None}
    records.change(
        caller.home, record.id, lambda r: replace(records.with_session(r, **gone), approvals=[])
    )
    if is_purged:
        placed.delete(caller.home, record)
    placing.release(caller, record.id)
    session = record.session
    caller.notify(
        f"{session.host} could not be told, so whatever it has of {session.name} stays there."
    )
    return Removal(
        id=record.id, name=session.name, purged=is_purged, kept_worktree=session.worktree
    )
