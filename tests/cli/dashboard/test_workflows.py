"""Workflows, comparisons and judged sessions in the dashboard."""

import random
from dataclasses import replace

import pytest

from nucleic.api import (
    Comparison,
    NucleicError,
    PlannedTask,
    Workflow,
    WorkflowDraft,
    WorkflowPlan,
    WorkflowTask,
)
from nucleic.cli.dashboard.model.lanes import NODE, graph_rows
from nucleic.core.workflows.info import TaskAttempt
from tests.cli.dashboard.headless import dashboard, in_loop
from tests.cli.dashboard.hosts import Host, request, session
from tests.support.remote import Laptop, listening
from tests.support.workflows import toml_of


def task(name, status, *after, **facts):
    is_begun = status not in ("pending", "skipped")
    attempt = TaskAttempt(
        session=name, name=name, agent="claude", outcome=None, rounds=1, reason=None
    )
    usual = {"sessions": [name] * is_begun, "rounds": int(is_begun), "reason": None}
    if is_begun:
        usual |= {"session": name, "attempts": [attempt], "cost_usd": 0.4, "seconds": 95}
    return WorkflowTask(name=name, status=status, after=list(after), checked=True, **usual | facts)


def workflow(tasks, status="running", **facts):
    usual = {"name": "billing", "branch": "workflow/billing", "repo": "/code/shop"}
    usual |= {"cost_usd": 2.0, "budget_usd": 40, "seconds": 754}
    return Workflow(id="w1", status=status, tasks=tasks, **usual | facts)


def billing():
    landed = {"commit": "a" * 40, "lines_added": 40, "lines_removed": 2}
    asks = {"needs_person": True, "reason": "It asks for an approval: npm install pdfkit"}
    tasks = [
        task("schema", "landed", summary="Added the table.", **landed),
        task("api", "landed", "schema", tests_changed=["test_api.py (modified)"], **landed),
        task("pdf", "running", "schema", **asks),
        task("ui", "running", "api", stage="review", rounds=2, review="codex"),
        task("tax", "failed", "schema", rounds=3, reason="Its check still fails."),
        task("vat", "skipped", "tax", reason="It needs tax, which failed."),
        task("docs", "pending", "ui", "pdf", reason="It waits for ui, pdf."),
    ]
    return workflow(tasks, "waiting", reason=f"pdf: {asks['reason']}")


def serving(host, shown):
    """The host answers with `host.shown`, and counts how often it is asked."""

    def read(_, id):
        host.reads += 1
        return host.shown

    host.shown, host.reads = shown, 0
    host.results |= {"workflow": read, "workflows": lambda _: [host.shown]}
    return host


def sources_of(rows, index):
    """Follows the drawn lines back from a task, as a reader would."""
    grid = [row.lines[::2].ljust(40) for row in rows]

    def linked(y):
        return [x for x, mark in enumerate(grid[y]) if mark in "╰┴╯├┼┤"]

    def above(x, y):
        mark = grid[y - 1][x] if y else " "
        if mark == NODE:
            return {rows[y - 1].task}
        if mark == "├" and rows[y - 1].task is None:
            return set().union(*(above(each, y - 1) for each in linked(y - 1)))
        return above(x, y - 1) if mark in "│├┼┤" else set()

    own = grid[index].index(NODE)
    has_line_above = index and grid[index - 1][own] in "│├┼┤"
    return set().union(*(above(x, index) for x in linked(index) + [own] * has_line_above))


def test_the_lines_of_any_graph_lead_to_exactly_the_tasks_that_each_needs():
    for seed in range(200):
        chance, after = random.Random(seed), {}
        for name in "abcdefghijklmn":
            after[name] = chance.sample(list(after), min(len(after), chance.choice((0, 1, 1, 4))))
        after["end"] = chance.sample(list(after), 9)
        rows = graph_rows(after, 40)
        drawn = {row.task: sources_of(rows, at) for at, row in enumerate(rows) if row.task}
        assert drawn == {name: set(needed) for name, needed in after.items()}, seed


@in_loop
async def test_a_workflow_is_followed_and_steered_by_keys():
    of_task = {"workflow": "w1", "workflow_name": "billing"}
    host = Host(session("pdf", task="pdf", **of_task), session("other"))
    host.ask(request("other", "make other"), request("pdf", "npm install pdfkit"))
    host.put(replace(host.listed[1], status="running"))
    host.removed = [session("schema", "archived")]
    serving(host, billing()).results |= {"workflow_diff": Host._diff, "stop_workflow": billing()}
    old = Host()
    old.results["workflows"] = NucleicError("unsupported_command", "It is unknown.", "")
    async with dashboard(hosts={"local": host, "old": old}) as ui:
        await ui.see("task pdf of billing", "make other")
        await ui.press("W")
        await ui.see("[Graph]", "Enter answer")
        await ui.matches("workflow-graph")
        await ui.press("enter")
        await ui.see("$ npm install pdfkit", "pdf on local  [Conversation]")

        # It is read when a session takes a step or time passes, but never while it is closed.
        reads = host.reads
        await ui.read("pdf")
        await ui.press("W")
        await ui.see("needs you")
        assert host.reads == reads + 1
        host.shown = replace(host.shown, cost_usd=3.0)
        host.put(session("ui", "running", stage="check", **of_task))
        await ui.see("$3.00 of $40.00")
        host.shown = replace(host.shown, cost_usd=4.0)
        await ui.read("$3.00")
        await ui.see("$4.00 of $40.00")

        await ui.press("right", "end")
        await ui.see("[Report]", "tax: Its check still fails.", "api: test_api.py (modified)")
        await ui.press("l")
        await ui.see("[Diff]", "+total = sum(lines)")
        await ui.press("x", "enter")
        await ui.see("billing is waiting.", "[Diff]")
        assert host.calls == [("stop_workflow", "w1")]
        await ui.press("escape")
        await ui.see("old runs an older Nucleic", "2 of 7 landed")
        await ui.matches("workflows")
        await ui.press("enter")
        await ui.see("needs you")
        await ui.press(" ")
        await ui.see("─ tax ─")
        await ui.press("/", *"sch", "enter", "enter")
        await ui.see("It was removed.", "schema on local  [Conversation]")


@in_loop
async def test_two_hundred_tasks_fit_whether_or_not_their_lines_do():
    parts = [task(f"part-{n}", "landed" if n < 120 else "running", "base") for n in range(198)]
    host = serving(
        Host(),
        workflow(
            [task("base", "landed"), *parts, task("end", "pending", *(p.name for p in parts))]
        ),
    )
    async with dashboard(host) as ui:
        await ui.press("W")
        await ui.see("121 of 200 landed")
        await ui.press("enter")
        await ui.see("─ part-120 ─")
        await ui.matches("workflow-200-tasks")
        pairs = [task(f"t{n}", "pending", f"part-{n}", "last", depth=2) for n in range(20)]
        tasks = [task("base", "landed"), *(replace(p, depth=1) for p in parts[:20])]
        host.shown = workflow([*tasks, task("last", "running", "base", depth=1), *pairs])
        await ui.read("part-120")
        await ui.see("─ last ─", "step 3   ○ ↓t0")


@in_loop
async def test_a_draft_is_saved_and_its_plan_shown_before_it_starts(tmp_path):
    settings = {"approve": "all", "sandbox": True, "check": "make", "review": None, "rounds": 3}
    planned = PlannedTask(name="schema", after=[], depth=0, agents=["claude"], **settings)
    host, file = serving(Host(), billing()), tmp_path / "workflow.toml"
    host.results |= {
        "draft_workflow": WorkflowDraft(text="# new", session="s", cost_usd=1, warnings=["Mind."]),
        "check_workflow": WorkflowPlan(name="b", branch="main", budget_usd=4, tasks=[planned]),
        "start_workflow": billing(),
    }
    file.write_text("# mine")
    async with dashboard(host, folder=str(tmp_path)) as ui:
        await ui.press("W", "D", *"Bill", "enter")
        await ui.see("another name")
        assert (host.calls, file.read_text()) == ([], "# mine")
        file.unlink()
        await ui.press("enter")
        await ui.see("Mind.", "It lands on main", "# new")
        assert (len(host.calls), file.read_text()) == (1, "# new")
        file.write_text("# changed unseen")
        await ui.press("enter")
        await ui.see("[Graph]")
        places = {"file": str(file), "repo": str(tmp_path)}
        assert host.calls[1:] == [("start_workflow", "# new", places)]


@in_loop
async def test_judged_sessions_are_listed_started_and_resumed_where_their_budget_is():
    def limited(name, command, **facts):
        fix = f"nucleic {command} --budget-usd 9.00"
        return session(name, "limited", over_budget="shared", reason="no money", fix=fix, **facts)

    child = {"is_child": True, "parent": "lead"}
    judged = {"verdict": "passed", "review": "approved", "review_summary": "It is right."}
    host = Host(
        session("cart", rounds=2, tests_changed=["test_cart.py (deleted)"], **judged),
        session("coupons", "queued", stage="dependencies", after=["cart"]),
        session("tax", "running", stage="review", rounds=2, verdict="passed"),
        session("lead", "running", stage="turn", delegate=True),
        session("tax-review", "running", stage="turn", is_child=True, parent="tax"),
        limited("helper", "resume lead", **child),
        session("its-helper", is_child=True, parent="helper"),
        session("a-fork", parent="lead", review="rejected"),
        limited("ui", "workflow resume w1"),
    )
    serving(host, workflow([], "limited")).results |= {"resume_workflow": billing()}
    host.results["run"] = session("new")
    async with dashboard(host, (100, 24), folder="/code/shop") as ui:
        await ui.press("/", *"cart", "enter", "escape")
        await ui.see("review approved: It is right.", "└ tax-review")
        await ui.matches("judged-sessions")
        await ui.press("/", *"helper limited", "enter", "r")
        await ui.see("lead and all its children")
        await ui.press("9", "enter")
        await ui.see("helper is limited")
        await ui.press("/", "ctrl+u", *"ui", "enter", "r")
        await ui.see("Resume billing")
        await ui.press("x", "enter")
        await ui.see("Dollars needs a number")
        await ui.press("ctrl+u", *"$50", "enter")
        await ui.see("billing is waiting")
        await ui.press("c", "x", "up", "right", "tab", "right", "tab", "tab", *"codex", "tab", "5")
        await ui.press("tab", "right", "tab", *"cart, tax", "tab", "right")
        await ui.matches("new-session-automated")
        await ui.press("enter")
        await ui.see("Started new")
    options = {"verify": True, "review": "codex", "rounds": 5, "land": True, "delegate": True}
    usual = {"repo": "/code/shop", "prompt": "x", "plan": False}
    assert host.calls == [
        ("resume", "lead", {"budget_usd": 9, "budget_tokens": None}),
        ("resume", "helper"),
        ("resume_workflow", "w1", {"budget_usd": 50}),
        ("run", usual | options | {"after": ["cart", "tax"]}),
    ]


@in_loop
async def test_a_best_of_is_started_compared_and_cleared_up():
    def ranked(agent, verdict, reason, **facts):
        usual = {"lines_added": 12, "lines_removed": 3, "cost_usd": 0.5, "seconds": 80, "rounds": 1}
        names = {"name": f"cart-{agent}", "session": f"cart-{agent}", "agent": agent}
        return Comparison(verdict=verdict, status="idle", reason=reason, **names | usual | facts)

    found = [
        ranked("codex", "passed", "It passed.", review="approved", review_summary="It is right."),
        ranked("claude", "passed", "It changed tests.", tests_changed=["test_cart.py (modified)"]),
        ranked("gemini", "failed", "Its check failed.", rounds=3),
        ranked("other", None, "It changed nothing."),
    ]
    host = Host(*(session(each.name, group="cart") for each in found))
    refusal = NucleicError("busy", "It is busy.", "")
    host.results = {"workflows": lambda _: [], "compare": found, "remove": refusal}
    host.results["best_of"] = workflow([], name="cart", kind="best_of")
    async with dashboard(host) as ui:
        await ui.see("= compare")
        await ui.press("W", "b", *"Fix it", *["tab"] * 4, *"make", "enter")
        await ui.see("1. cart-codex", "1 more →")
        await ui.matches("comparison")
        await ui.press("m")
        await ui.see("Merge cart-codex into main")
        await ui.press("escape", "left", "d", "enter")
        await ui.see("It is busy.")
        await ui.press("escape")
        await ui.see("› 4. cart-other", "← 1 more")
        await ui.press("left", "l")
        await ui.see("cart-gemini  Conversation [Diff]", "c comment")
    options = {"agents": ["claude", "codex"], "repo": "/code/shop", "check": "make"}
    assert host.calls == [
        ("best_of", "Fix it", options),
        ("remove", "cart-other", {"force": False}),
    ]


@pytest.mark.long
@in_loop
async def test_a_file_of_this_machine_runs_on_another_host(unstarted, closing):
    async def watch(*texts):
        def is_shown():
            ui.now += 0.02
            return all(text in ui.text for text in texts)

        await ui.until(is_shown, texts)

    listening(unstarted)
    remote, file = Laptop(unstarted, closing).pair("control"), unstarted.root / "day.toml"
    file.write_text(toml_of({"greet": {"prompt": "RUN: echo hi > hi.txt", "after": ["gret"]}}))
    async with dashboard(hosts={"work": remote}, folder=str(unstarted.repo)) as ui:
        await ui.press("W", "c")
        await ui.paste(str(file))
        await ui.press("enter")
        await ui.see("'gret'")
        file.write_text(toml_of({"greet": "RUN: echo hi > hi.txt"}, approve="ask"))
        await ui.press("r")
        await ui.see("day can start")
        await ui.press("enter")
        await watch("needs you", "1 needs you")
        await ui.press("enter")
        await ui.read("$ echo hi > hi.txt")
        await ui.press("y", "W")
        await watch("landed · 1 of 1 landed")
        await ui.press("l")
        await ui.see("+hi")
        await ui.press("d", "enter")
        await ui.see("Removed day.", "No workflows yet.")
