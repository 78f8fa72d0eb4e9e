"""Sessions as a table, in detail, and in a line."""

import os
from collections.abc import Callable, Sequence

from nucleic.api import Approval, Session
from nucleic.cli.output.screen import Screen
from nucleic.cli.views import labels, watches
from nucleic.cli.views.table import Column, table
from nucleic.core.text.display import counted, one_line, revealed


def listing(screen: Screen, sessions: Sequence[Session]) -> str:
    family = _with_children_under_parents(sessions)
    sessions = [session for session, _ in family]
    names = [f"╰{'─' * (depth - 1)} {s.name}" if depth else s.name for s, depth in family]
    tests = [f"{len(s.tests_changed)} changed" if s.tests_changed else "" for s in sessions]
    several_repos = len({s.repo for s in sessions}) > 1
    repos = [os.path.basename(s.repo or "") if several_repos else "" for s in sessions]
    styles = [labels.status_style(s) for s in sessions]
    need_styles = [labels.need_style(s) for s in sessions]
    # A command that waits for an answer is worth more room than the columns that make way for it.
    latest_min = 32 if any(s.needs == "approval" for s in sessions) else 20
    if any(s.cluster and s.reason for s in sessions):  # So is the reason that Nomad gives.
        latest_min = 32
    hosts, host_styles = [*map(labels.host, sessions)], [*map(labels.host_style, sessions)]
    costs = [labels.cost(s.cost_usd, s.cost_is_estimate) for s in sessions]
    conflicts = [", ".join(s.conflicts) for s in sessions]
    return table(
        screen,
        [
            Column("NAME", names, ["bold"] * len(sessions), width_min=28),
            Column("STATUS", [labels.status(s) for s in sessions], styles),
            Column("HOST", hosts, host_styles, width_min=12),
            Column("NEEDS", [labels.need(s) for s in sessions], need_styles),
            Column("LINES", [lines_changed(s) for s in sessions], right=True, drop_order=7),
            Column("CONFLICTS", conflicts, ["red"] * len(sessions), width_min=9),
            Column("BEHIND", [str(s.behind or "") for s in sessions], right=True, drop_order=7),
            Column("ROUNDS", [str(s.rounds or "") for s in sessions], right=True, drop_order=3),
            Column("PR", [watches.summary(s) for s in sessions], drop_order=7),
            Column("TESTS", tests, drop_order=5),
            Column("AGENT", [s.agent or "" for s in sessions], drop_order=6),
            Column("SANDBOX", ["yes" * s.sandbox for s in sessions], drop_order=6),
            Column("REPO", repos, drop_order=4, width_min=12),
            Column("GROUP", [s.group or "" for s in sessions], drop_order=2, width_min=10),
            Column("AGE", [labels.age(s.created_at) for s in sessions], right=True, drop_order=5),
            Column("TOKENS", [_tokens(s) for s in sessions], right=True, drop_order=1),
            Column("COST", costs, right=True, drop_order=3),
            Column("LATEST", [_latest(s) for s in sessions], drop_order=8, width_min=latest_min),
        ],
    )


def _with_children_under_parents(sessions: Sequence[Session]) -> list[tuple[Session, int]]:
    """Gives each session's depth. A family stands where its most urgent member would."""
    listed = {session.id for session in sessions}
    parents = {s.id: s.parent for s in sessions if s.is_child and s.parent in listed}
    place: dict[str, int] = {}
    lineages = []
    for session in sessions:
        lineage = [session.id]
        while (parent := parents.get(lineage[0])) and parent not in lineage:
            lineage.insert(0, parent)
        lineages.append([place.setdefault(each, len(place)) for each in lineage])
    ordered = sorted(zip(lineages, sessions, strict=True), key=lambda pair: pair[0])
    return [(session, len(lineage) - 1) for lineage, session in ordered]


def details(screen: Screen, session: Session) -> str:
    facts = {name: value for name, value in _facts(session).items() if value}
    indent = max(map(len, facts)) + 2
    lines = [status_line(screen, session)]
    for name, value in facts.items():
        text = screen.paint(str(value).rstrip()).replace("\n", "\n" + " " * indent)
        lines.append(screen.paint(name.ljust(indent), "dim") + text)
    return "\n".join(lines)


def status_line(screen: Screen, session: Session) -> str:
    status = screen.paint(labels.status(session), labels.status_style(session))
    return f"{screen.paint(session.name, 'bold')}  {status}"


def start_text(session: Session) -> str:
    if session.stage == "placement":
        why = session.reason or "No node has been chosen yet."
        return f"Queued {session.name} for the cluster. {why} It starts when a node can take it."
    where = f"in {session.worktree}" if session.in_place else f"on {session.branch}"
    where = f"on {session.host or 'the cluster'}" if session.cluster else where
    agent = f"{session.agent} in a sandbox" if session.sandbox else session.agent
    return f"Started {session.name}: {agent} {where}, from {session.base}"


def on_its_node(session: Session, place: str | None) -> str | None:
    """Keeps a path or a branch of a node from being taken for one of this machine."""
    return f"{place} (on {session.host})" if place and session.cluster else place


def footer(session: Session) -> str:
    status = f"{session.name} is {labels.status(session)}"
    return labels.joined(status, _rounds(session), labels.spending(session))


def _rounds(session: Session) -> str | None:
    return counted(session.rounds, "round") if session.rounds else None


def loop_outcome(session: Session) -> str:
    """Says how the work of an idle session with a loop has fared."""
    landing = session.landed and session.landed_commit
    landed = f" It landed on {session.target} as {landing[:10]}." if landing else ""
    if not landing and session.lines_added == session.lines_removed == 0:
        landed = " It changed no lines, and nothing has landed."
    tests = revealed(", ".join(session.tests_changed))
    outcome = f"{session.name} is {labels.status(session)} after {_rounds(session)}.{landed}"
    return outcome + (tests and f" It changed tests: {tests}")


def why_not_idle(
    screen: Screen,
    session: Session,
    requests: Sequence[Approval],
    for_host: Callable[[str], str] = str,
) -> str:
    if session.status == "waiting" and session.health == "ok":
        lines = [f"{session.name} is waiting for you."]
        lines += (f"  {r.id}  {one_line(revealed(labels.request(r)))}" for r in requests)
        lines.append(for_host(f"  see it in full with: nucleic approvals {session.name}"))
        lines += (f"  then: {for_host(commands_for(request))}" for request in requests[:1])
    else:
        reason = f": {session.reason}" if session.reason else "."
        lines = [f"{session.name} is {labels.status(session)}{reason}"]
        if session.resets_at:
            lines.append(f"  the limit resets at {labels.local_time(session.resets_at)}")
        if session.fix:
            lines.append(f"  fix: {session.fix}")
    return screen.paint("\n".join(lines))


def commands_for(request: Approval) -> str:
    accept = f"nucleic approve {request.id}"
    if request.kind == "question":
        accept = f"nucleic answer {request.id}" + " ANSWER" * len(request.questions)
    elif request.kind == "network" and not request.no_rule_because:
        accept += " [--always]"
    return f"{accept}, or: nucleic deny {request.id}"


def _tokens(session: Session) -> str:
    known = [n for n in (session.tokens_in, session.tokens_out) if n is not None]
    return labels.count(sum(known)) if known else ""


def lines_changed(session: Session) -> str:
    if session.landed:
        return "landed"
    return labels.size(session.lines_added, session.lines_removed)


def _landing(session: Session) -> str | None:
    check = {True: ", after its check passed", False: ", with no check", None: ""}
    return (
        session.landed_commit and f"as {session.landed_commit[:12]}{check[session.landed_checked]}"
    )


def _part_for_parent(session: Session) -> str | None:
    if not session.is_child:
        return None
    return "whose work it reviews" if session.read_only else "which delegated this task"


def _latest(session: Session) -> str:
    if session.reason:
        return session.reason
    if session.needs_text:
        return session.needs_text
    if session.stage not in (None, "turn"):
        return labels.activity(session)
    return session.merge_message or session.last_message or session.prompt or ""


def _need(session: Session) -> str | None:
    if session.needs is None:
        return None
    waited = session.needs_since and f"for {labels.age(session.needs_since)}"
    name, has_work = session.name, lines_changed(session) not in ("", "landed")
    detail = {
        "approval": session.needs_text,
        "review": f"nucleic diff {name}" if has_work else None,
        "conflict": f"nucleic update {name} --fix",
        "check_failed": f"nucleic merge {name} --fix" if session.target else None,
    }.get(session.needs)
    return labels.joined(labels.NEED_WORDS[session.needs], waited, detail)


def _facts(session: Session) -> dict[str, object]:
    pids = {"worker": session.worker_pid, "agent": session.agent_pid}
    output = session.merge_output or (session.verdict == "failed" and session.check_output)
    return {
        "id": session.id,
        "host": session.cluster and (session.host or "no node of the cluster has it"),
        "needs": _need(session),
        "stage": session.stage and labels.activity(session),
        "reason": session.reason,
        "fix": session.fix,
        "resets": labels.local_time(session.resets_at),
        "approvals": session.pending_approvals
        and f"{session.pending_approvals} waiting: nucleic approvals {session.name}",
        "agent": labels.joined(session.agent, session.model),
        "sandbox": session.sandbox and "yes",
        "approve": labels.joined(
            session.approve,
            "denies what would be asked" if session.on_ask == "deny" else None,
            "planning" if session.planning else None,
            "can only read" if session.read_only else None,
        ),
        "fallbacks": ", ".join(session.fallbacks),
        "group": session.group,
        "workflow": session.workflow_name
        and labels.joined(
            session.workflow_name,
            session.task and f"task {session.task}",
            f"nucleic workflow show {session.workflow}",
        ),
        "parent": session.parent and labels.joined(session.parent, _part_for_parent(session)),
        "delegate": session.delegate and "its agent can start other sessions",
        "issue": session.issue,
        "pull request": session.watch_url or session.pull_request,
        "watch": watches.details(session),
        "repo": session.repo,
        "worktree": session.status != "archived" and on_its_node(session, session.worktree),
        "rescue": on_its_node(session, session.rescue_ref),
        "branch": on_its_node(session, session.branch),
        "base": session.base,
        "target": session.target,
        "lines": lines_changed(session),
        "left out": "\n".join(session.left_out),
        "behind": session.behind
        and f"{counted(session.behind, 'commit')} of {session.target}: "
        f"nucleic update {session.name}",
        "comments": session.unsent_comments
        and f"{session.unsent_comments} not sent: nucleic comment {session.name} --list",
        "check": session.verdict and f"{session.verdict} {labels.age(session.checked_at)} ago",
        "review": session.review
        and labels.joined(
            f"{session.review} {labels.age(session.reviewed_at)} ago", session.review_summary
        ),
        "rounds": session.rounds,
        "tests changed": "\n".join(map(revealed, session.tests_changed)),
        "landed": _landing(session),
        "merge": session.merge_message and f"Refused. {session.merge_message}",
        "output": output and labels.output_tail(output),
        "refused": session.refused_calls
        and f"{counted(session.refused_calls, 'tool call')}, with nobody asked: "
        f"nucleic logs {session.name}",
        "conflicts": ", ".join(session.conflicts),
        "port": session.port,
        "created": labels.local_time(session.created_at),
        "updated": labels.local_time(session.updated_at),
        "turns": session.turns,
        "queued": session.queued_prompts,
        "restarts": session.restarts,
        "spent": labels.spending(session),
        "budget": labels.joined(
            labels.cost(session.budget_usd),
            f"{labels.count(session.budget_tokens)} tokens" if session.budget_tokens else None,
            "the one that it shares is used up" if session.over_budget == "shared" else None,
        ),
        "pids": on_its_node(session, ", ".join(f"{who} {pid}" for who, pid in pids.items() if pid)),
        "prompt": session.prompt,
        "latest": session.last_message,
    }
