"""Starts a session on the node that Nomad chooses, or leaves it queued until there is room.

Nomad is told only the session's id and what it needs. The prompt waits on this machine, and goes
to the node with the code.
"""

import contextlib
import time
from dataclasses import asdict, replace
from typing import Any

from pydantic import TypeAdapter

from nucleic.cluster import allocations, nodes, records
from nucleic.cluster.allocations import Allocation, Resources
from nucleic.cluster.connections import LOST, NodeClient, node_client
from nucleic.cluster.environment import remember_environment
from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import PREVIEW_CHARS_MAX
from nucleic.core.session.admission import check_mode, check_prompt
from nucleic.core.session.commands import WakeEngine
from nucleic.core.session.info import Session
from nucleic.core.text.display import cut
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.records import timestamp
from nucleic.operations.authorisation import refuse_inside_agent
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.sessions import attaching, starting
from nucleic.operations.sessions.origins import Origin
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.operations.submission import command_id_for, new_command_id, submit
from nucleic.operations.usage import budgets
from nucleic.processes.system import boot_id
from nucleic.store import cluster, placed
from nucleic.store.locks import exclusively
from nucleic.store.placed import Placed
from nucleic.sync.travel import sending
from nucleic.sync.travel.sending import Source

_OPTIONS, _SOURCE = TypeAdapter(RunOptions), TypeAdapter(Source)
# One node may lack what another has, so after one of these the next node is tried.
_OF_ONE_NODE = (
    *("agent_not_found", "unknown_agent", "not_logged_in", "no_sandbox", "bad_config"),
    *("git_not_found", "git_too_old", "disk_full", "home_unusable", "name_in_use"),
)


def run(caller: Caller, options: RunOptions, origin: Origin | None = None) -> Session:
    refuse_inside_agent(caller, "start a session on the cluster")
    command_id = command_id_for(caller, options.command_id)
    session_id, home = names.session_id(command_id), caller.home
    if not cluster.is_up(home):
        message = "No session was started, because Nucleic is not running on a cluster."
        raise NucleicError("cluster_down", message, "nucleic cluster up", Exit.REFUSED)
    wake_follower(caller)  # A service of an older version refuses this, while nothing is changed.
    with alone(caller, session_id):
        if is_new := placed.read(home, session_id) is None:
            _store(caller, session_id, replace(options, command_id=command_id), origin or Origin())
        try:
            _place(caller, session_id)
        except NucleicError as error:
            if is_new and error.code not in LOST:
                _withdraw(caller, session_id)
            raise
        finally:
            submit(caller, session_id, WakeEngine(), new_command_id())
    record = placed.read(home, session_id)
    assert record is not None
    return records.shown(home, record)


def wake_follower(caller: Caller) -> None:
    remember_environment(caller)
    submit(caller, "cluster", WakeEngine(), new_command_id())


def place_queued(caller: Caller, session_id: str) -> None:
    """Tries again for a session that is queued. A refusal then makes it a failed session."""
    with alone(caller, session_id):
        try:
            _place(caller, session_id)
        except NucleicError as error:
            if error.code in LOST or (
                error.code.startswith("nomad_") and error.code != "nomad_refused"
            ):
                explain(caller, session_id, error.message)
                return
            failure = {"status": "failed", "stage": None, "reason": error.message, "fix": error.fix}
            needs = {"needs": "failed", "needs_text": error.message}
            records.change(
                caller.home, session_id, lambda r: records.with_session(r, **failure, **needs)
            )
            release(caller, session_id)


def release(caller: Caller, session_id: str) -> None:
    """If Nomad cannot be reached, the allocation ends by itself, since no session is at work."""
    with contextlib.suppress(NucleicError):
        allocations.release(caller, session_id)


def resources_of(record: Placed) -> Resources:
    return TypeAdapter(Resources).validate_python(record.resources)


def before_down(caller: Caller) -> None:
    """Fetches each session's work, so that it is here while its node cannot be reached."""
    for record in placed.current(caller.home):
        session = record.session
        if record.is_started and session.host and not session.read_only and not session.landed:
            try:
                with node_client(caller, session.host) as node:
                    caller.notify(
                        f"The work of {session.name} is in {node.fetch(record.id).branch}."
                    )
            except NucleicError as error:
                caller.notify(
                    f"The work of {session.name} stays on {session.host}: {error.message}"
                )
    placed.pause_all(caller.home)
    for record in placed.current(caller.home):
        records.change(caller.home, record.id, lambda r: replace(r, problem="the cluster is down"))


def alone(caller: Caller, session_id: str) -> contextlib.AbstractContextManager[None]:
    """Keeps others from starting, stopping or removing a session that no node has yet."""
    return exclusively(caller.home.remote / "locks" / f"placing-{session_id}")


def _store(caller: Caller, session_id: str, options: RunOptions, origin: Origin) -> None:
    folder = starting.start_folder(options.local_repo or options.repo)
    resources = Resources(options.cpu, options.memory, list(options.constraints))
    sends_ignored = options.send_ignored
    options = _checked(caller, sending.options_for_host(caller, options, folder))
    source = sending.source_for(caller, folder, options.base, sends_ignored=sends_ignored)
    wanted, membership = options.name or origin.name or names.slug(options.prompt), origin.workflow
    with placed.changing(caller.home, session_id):
        name = records.reserve_name(caller.home, wanted, session_id, is_fixed=bool(options.name))
        now = timestamp(time.time())
        session = Session(
            id=session_id,
            name=name,
            group=options.group,
            agent=options.agent,
            approve=options.approve,
            status="queued",
            stage="placement",
            prompt=cut(options.prompt, PREVIEW_CHARS_MAX),
            repo=source.origin.repo,
            base=source.branch or source.commit[:10],
            target=source.target,
            created_at=now,
            updated_at=now,
            seq=0,
            turns=0,
            queued_prompts=1,
            budget_usd=options.budget_usd,
            sandbox=bool(options.sandbox),
            cluster=True,
            workflow=membership.workflow if membership else None,
            workflow_name=membership.name if membership else None,
            task=membership.task if membership else None,
        )
        request = {
            "options": _OPTIONS.dump_python(replace(options, name=name), mode="json"),
            "source": _SOURCE.dump_python(source, mode="json"),
        }
        record = Placed(
            session=session,
            resources=asdict(resources),
            name_was_typed=bool(options.name) or origin.name_was_typed,
            request=request,
            boot_id=boot_id(),
        )
        placed.save(caller.home, record, durable=True)


def _checked(caller: Caller, options: RunOptions) -> RunOptions:
    """Fills in this machine's defaults, so that every node treats the session alike."""
    config, prompt = checked_config(caller.home), well_formed(options.prompt)
    check_prompt(prompt)
    starting.check_options(options)
    if options.needs_engine:
        from nucleic.operations.workflows import judged_runs

        judged_runs.check_options(options, is_loop=False)
    attaching.checked(prompt, options.attachments)
    budget = config.budget.session.changed_by(
        budgets.checked(options.budget_usd, options.budget_tokens)
    )
    sandbox = config.sandbox.default if options.sandbox is None else options.sandbox
    check_mode(options.approve or config.approve, is_sandboxed=sandbox)
    local_only: dict[str, Any] = {"cluster": False, "cpu": None, "memory": None, "constraints": ()}
    return replace(
        options,
        prompt=prompt,
        repo=None,
        agent=options.agent or config.default_agent,
        approve=options.approve or config.approve,
        sandbox=sandbox,
        budget_usd=budget.usd,
        budget_tokens=budget.tokens,
        **local_only,
    )


def _place(caller: Caller, session_id: str) -> None:
    while (record := placed.read(caller.home, session_id)) and is_due(record):
        node = record.node
        if node is None:
            found = allocations.request(
                caller, session_id, resources_of(record), excluded=tuple(record.refusals)
            )
            if (node := found.node) is None:
                explain(caller, session_id, reason_of(found))
                return
        if (host := _host_of(caller, node)) is None:
            release(caller, session_id)
            explain(caller, session_id, "Nomad chose a node on which Nucleic is not ready yet")
            return
        try:
            _start(caller, record, node, host)
        except NucleicError as error:
            if error.code in LOST:
                _wait_for_node(caller, session_id, error)
                return
            _try_elsewhere(caller, record, node, host, error)


def reason_of(blocked: Allocation) -> str | None:
    return blocked.reason and f"Nomad says that {blocked.reason}"


def is_due(record: Placed) -> bool:
    return (
        not record.is_started and record.session.status == "queued" and record.boot_id == boot_id()
    )


def _host_of(caller: Caller, node: str) -> str | None:
    if node not in nodes.saved(caller.home):
        nodes.refresh(caller)
    return nodes.saved(caller.home).get(node)


def _start(caller: Caller, record: Placed, node: str, host: str) -> None:
    assert record.request is not None
    options = _OPTIONS.validate_python(record.request["options"])
    source = _SOURCE.validate_python(record.request["source"])

    def commit_to_node() -> None:
        """From now on the node may have the session, so no other may ever be asked."""
        records.change(
            caller.home, record.id, lambda r: replace(records.with_session(r, host=host), node=node)
        )

    sending_now = {"stage": "transfer", "reason": None}
    records.change(
        caller.home, record.id, lambda r: records.with_session(r, **sending_now), durable=False
    )
    with node_client(caller, host) as client:
        try:
            theirs = client._travel().start(source, options, commit_to_node)
        except NucleicError as error:
            now = placed.read(caller.home, record.id) or record
            if error.code in LOST or now.node is None or not (theirs_now := _if_there(client, now)):
                raise
            theirs = theirs_now  # Its worktree failed, or an earlier try has started it.
        try:
            records.observe(
                caller.home, client, placed.read(caller.home, record.id) or record, theirs
            )
        except NucleicError as error:
            raise _uncertain(error) from None


def _if_there(client: NodeClient, record: Placed) -> Session | None:
    """Only the node's own word that it lacks the session lets another node be asked."""
    try:
        return client.session(record.id, brief=True)
    except NucleicError as error:
        if error.code == "unknown_session":
            return None
        raise _uncertain(error) from None


def _uncertain(error: NucleicError) -> NucleicError:
    return NucleicError("no_answer", error.message, error.fix)


def _wait_for_node(caller: Caller, session_id: str, error: NucleicError) -> None:
    if (record := explain(caller, session_id, error.message)) and record.node is None:
        release(caller, session_id)  # Nomad may choose another node next time.


def _try_elsewhere(
    caller: Caller, record: Placed, node: str, host: str, error: NucleicError
) -> None:
    """The node has answered, so it is certain that it does not have the session."""
    refusals = record.refusals | {node: f"On {host}: {error.message}"}

    def refused(now: Placed) -> Placed:
        return replace(records.with_session(now, host=None), node=None, refusals=refusals)

    records.change(caller.home, record.id, refused)
    if error.code not in _OF_ONE_NODE:
        raise error
    allocations.release(caller, record.id)
    if nodes.saved(caller.home).keys() <= refusals.keys():
        message = f"No node could start it. {' '.join(refusals.values())}"
        raise NucleicError(error.code, message, f"on a node: {error.fix}", error.exit_code)
    caller.notify(f"{refusals[node]} Another node is tried.")


def explain(caller: Caller, session_id: str, reason: str | None) -> Placed | None:
    def waiting(now: Placed) -> Placed:
        if not is_due(now):
            return now
        text = " ".join(filter(None, [reason and f"{reason.rstrip('.')}.", *now.refusals.values()]))
        return records.with_session(now, stage="placement", reason=text or None)

    return records.change(caller.home, session_id, waiting, durable=False)


def _withdraw(caller: Caller, session_id: str) -> None:
    with placed.changing(caller.home, session_id) as record:
        if record is not None and record.node is None:
            placed.delete(caller.home, record)
    release(caller, session_id)
