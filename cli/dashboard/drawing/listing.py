"""Draws the header, and the sessions under their repositories."""

import os
from collections import Counter
from dataclasses import replace

from rich.text import Text

from nucleic.api import Session
from nucleic.cli.dashboard.drawing.canvas import Canvas, from_painted, styled
from nucleic.cli.dashboard.model.hosts import Key
from nucleic.cli.dashboard.model.session_list import Entry, Group, SessionList, needs_person
from nucleic.cli.views import labels, usage, watches
from nucleic.cli.views.sessions import lines_changed
from nucleic.cli.views.table import Column, table
from nucleic.core.text.display import counted

Line = tuple[Text, Key | None]  # A row, and the session that it stands for.

_ROOMY_FROM = 90  # Columns. With fewer, the agent is left out and a stage gets one word.
_SANDBOX_MARK = "▣"
_WELCOME = """No sessions yet.

Press c to start one, or in a git repository: nucleic run "your task"
To try this screen on stand-in agents: nucleic demo"""


def header(board: SessionList, canvas: Canvas) -> list[Text]:
    sessions, snapshots = board.sessions, board.snapshots
    needing, working = sum(map(needs_person, sessions)), sum(s.busy for s in sessions)
    unseen = sum(s.needs == "review" for s in sessions)
    counts = [
        styled(counted(len(sessions), "session")),
        styled(f"{needing} need{'s' * (needing == 1)} you" * bool(needing), "bold yellow"),
        styled(f"{unseen} to review" * bool(unseen), "bold green"),
        styled(f"{working} working" * bool(working)),
    ]
    summary, spent = Text(" · ").join(filter(None, counts)), _today(board)
    left = Text.assemble(styled(" Nucleic ", "bold reverse"), " ", summary)
    if left.cell_len + len(spent) + 2 > canvas.width:
        spent = f"today {spent.rpartition(' · ')[2]}"
    rows = [canvas.spread(left, styled(spent))]
    for host, snapshot in snapshots.items():
        name = f"{host}: " if board.has_several_hosts else ""
        if snapshot.error:
            rows.append(canvas.row(f"✗ {name}{snapshot.error.message} Trying again…", "bold red"))
        elif not snapshot.has_answered:
            rows += [canvas.row(f"{name}connecting…", "dim")] * board.has_several_hosts
        elif snapshot.sessions and not snapshot.is_serving:
            text = f"{name}The service is not running. It starts when a session is changed."
            rows.append(canvas.row(text, "dim"))
    return rows


def _today(board: SessionList) -> str:
    found = [snapshot.usage for snapshot in board.snapshots.values() if snapshot.usage]
    if len(found) == 1:
        return f"today {usage.today(found[0])}"
    total = sum(each.today.cost_usd or 0 for each in found)
    is_partial = any(each.today.sessions_without_cost for each in found)
    is_estimate = any(each.today.cost_is_estimate for each in found)
    return f"today {labels.cost(total, is_estimate)}{'+' * is_partial}" if found else ""


def listing(board: SessionList, canvas: Canvas) -> list[Line]:
    """The first line has the columns' titles."""
    if not board.entries:
        return [(row, None) for row in (Text(), *(Text("  ") + r for r in _hint(board, canvas)))]
    titles, *rows = _table(Canvas(canvas.width - 3), board.entries)
    lines: list[Line] = [(Text("   ") + titles, None)]
    names = Counter((group.host, os.path.basename(group.repo)) for group in board.groups)
    cells = iter(rows)
    for group in board.groups:
        is_ambiguous = names[group.host, os.path.basename(group.repo)] > 1
        lines.append((_heading(board, group, canvas, is_ambiguous), None))
        for entry in group.entries:
            is_selected = entry is board.selected
            row = Text.assemble("›" if is_selected else " ", _mark(entry.session), " ", next(cells))
            if is_selected:
                row = styled(row.plain + " " * (canvas.width - row.cell_len), "reverse")
            lines.append((row, entry.key))
    return lines


def standing(s: Session) -> str:
    """Says in words what the selected session's row has only marks, or no room, for."""
    if s.status == "archived":
        return "It was removed. r restores it."
    is_blocked = s.needs in ("conflict", "merge_refused")
    return labels.joined(
        f"{_SANDBOX_MARK} in a sandbox" if s.sandbox else None,
        s.needs_text if is_blocked else None,
        s.task and f"task {s.task} of {s.workflow_name}",
        f"round {s.rounds}" if s.rounds else None,
        watches.summary(s) and f"pull request: {watches.summary(s)} fixes",
        s.watch_fix and s.watch_reason,
        s.verdict and f"check {s.verdict}",
        f"tests changed: {', '.join(s.tests_changed)}" if s.tests_changed else None,
        f"{counted(s.behind, 'commit')} behind {s.target}" if s.behind else None,
        f"{counted(s.unsent_comments, 'comment')} not sent" if s.unsent_comments else None,
        f"{s.queued_prompts} queued" if s.queued_prompts and s.stage == "turn" else None,
        s.review and ": ".join(filter(None, (f"review {s.review}", s.review_summary))),
    )


def _mark(session: Session) -> Text:
    if needs_person(session):
        return styled("!", "bold yellow")
    return styled("•", "bold green") if session.needs == "review" else Text(" ")


def _hint(board: SessionList, canvas: Canvas) -> list[Text]:
    inner = Canvas(canvas.width - 2)
    if board.sessions:
        return inner.text("No session matches the filter. Esc clears it.")
    if any(snapshot.has_answered for snapshot in board.snapshots.values()):
        return inner.text(_WELCOME)
    fixes = [
        snapshot.error.fix
        for snapshot in board.snapshots.values()
        if snapshot.error and snapshot.error.fix
    ]
    return inner.text(f"fix: {fixes[0]}" if fixes else "Loading…", "dim")


def _heading(board: SessionList, group: Group, canvas: Canvas, is_ambiguous: bool) -> Text:
    name = (group.repo if is_ambiguous else os.path.basename(group.repo)) or "(no repository)"
    name += f" on {group.host}" if board.has_several_hosts else ""
    stale = styled(" as last seen", "red") if board.snapshots[group.host].error else ""
    return canvas.row(name, "bold blue") + stale


def _table(canvas: Canvas, entries: list[Entry]) -> list[Text]:
    def all_in(style: str) -> list[str]:
        return [style] * len(sessions)

    sessions, is_roomy = [entry.session for entry in entries], canvas.width >= _ROOMY_FROM
    names = [f"└{'──' * (e.depth - 1)} " * bool(e.depth) + e.session.name for e in entries]
    agents = [s.agent or "" if is_roomy else "" for s in sessions]
    hosts = list(map(labels.host, sessions))
    statuses = list(map(_status, sessions))
    costs = [labels.cost(s.cost_usd, s.cost_is_estimate) for s in sessions]
    needs = [_loss(s) or _need(s) or _stage(s, is_roomy) for s in sessions]
    need_styles = ["red" if _loss(s) else labels.need_style(s) if s.needs else "" for s in sessions]
    columns = [
        Column("NAME", names, all_in("bold"), width_min=14),
        Column("", [_SANDBOX_MARK * s.sandbox for s in sessions], all_in("cyan")),
        Column("STATUS", statuses, list(map(labels.status_style, sessions)), width_min=11),
        Column("HOST", hosts, list(map(labels.host_style, sessions)), width_min=9),
        Column("AGENT", agents, all_in("dim"), drop_order=1),
        Column("AGE", [labels.age(s.created_at) for s in sessions], right=True, drop_order=0),
        Column("COST", costs, right=True, drop_order=3),
        Column("LINES", list(map(lines_changed, sessions)), right=True, drop_order=2),
        Column("MERGE", [*map(_merge, sessions)], [*map(_merge_style, sessions)], width_min=10),
        Column("NEEDS / LATEST", needs, need_styles, width_min=max(20, canvas.width // 4)),
    ]
    return list(map(from_painted, table(canvas, columns).split("\n")))


def _status(session: Session) -> str:
    """Leaves out the verdicts, the conflicts and a lost node, which other columns show."""
    if session.health == "unreachable":
        return f"{session.status}?"
    if session.verdict or session.review or session.needs == "conflict":
        return labels.status(replace(session, verdict=None, review=None, needs=None))
    return labels.status(session)


def _merge(s: Session) -> str:
    obstacles = ["check"] * (s.verdict == "failed") + ["review"] * (s.review == "rejected")
    obstacles += s.conflicts
    parts = [f"↓{s.behind}"] * bool(s.behind) + ["✓"] * (s.verdict == "passed")
    parts += ["★"] * (s.review == "approved") + ["T"] * bool(s.tests_changed)
    return " ".join(parts + [f"✗ {', '.join(obstacles)}"] * bool(obstacles))


def _merge_style(session: Session) -> str:
    if session.conflicts or session.verdict == "failed" or session.review == "rejected":
        return "red"
    if session.tests_changed:
        return "yellow"
    return "green" if session.verdict or session.review else ""


def _loss(session: Session) -> str:
    """What it needed when it was last seen matters less than that it cannot be reached."""
    return f"unreachable: {session.reason}" if session.health == "unreachable" else ""


def _need(session: Session) -> str:
    if session.needs is None:
        return ""
    # Counting the seconds would redraw an idle list every second.
    waited = "<1m" if (age := labels.age(session.needs_since)).endswith("s") else age
    return f"{labels.NEED_WORDS[session.needs]} {waited}".rstrip() + f": {session.needs_text}"


def _stage(session: Session, is_roomy: bool) -> str:
    if session.reason:
        return session.reason
    if session.stage is None:
        return session.merge_message or session.last_message or ""
    if is_roomy or session.stage in ("turn", "dependencies"):
        return labels.activity(session)
    return labels.in_round(session.stage.title(), session.rounds)
