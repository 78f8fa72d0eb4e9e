"""Steering by keys, several hosts, and the bell."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nucleic.api import NucleicError, Removal
from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.dashboard.model.hosts import HostSnapshot
from nucleic.cli.dashboard.model.session_list import news
from nucleic.core.transcript import events as e
from tests.cli.dashboard.headless import dashboard, in_loop
from tests.cli.dashboard.hosts import Host, request, session


@in_loop
async def test_keys_act_on_the_selected_session_that_the_filter_leaves():
    host = Host(session("parser"), session("docs", "running"))
    async with dashboard(host) as ui:
        await ui.press("/", *"RUNN", "enter")
        await ui.see("Filter: RUNN (1 of 2)", without="parser")
        for keys in (["i"], ["r"], ["x", "escape"], ["x", "enter"]):
            await ui.press(*keys)
            await ui.calls_ended()
        await ui.press("f")
        await ui.paste("two\r\nlines")
        await ui.press("tab", "right", "enter")
        await ui.calls_ended()
        assert host.calls == [
            *((method, "docs") for method in ("interrupt", "resume", "kill")),
            ("send", "docs", "two\nlines", {"delivery": "steer"}),
        ]
        await ui.press("escape")
        await ui.see("parser", "›  docs")


@pytest.mark.parametrize(("scope", "name"), [("session", "budget"), ("day", "day_budget")])
@in_loop
async def test_resuming_past_a_budget_asks_for_a_new_one(scope, name):
    host = Host(session("docs", "limited", over_budget=scope, reason="$5 is reached"))
    async with dashboard(host) as ui:
        await ui.press("r", *"ten", "enter")
        await ui.see("$5 is reached", "not a number")
        await ui.press("ctrl+u", *"$12.5", "enter")
        await ui.calls_ended()
        assert host.calls == [("resume", "docs", {f"{name}_usd": 12.5, f"{name}_tokens": None})]


@in_loop
async def test_removing_unlanded_work_needs_a_key_of_its_own():
    def remove(_, id, force):
        if not force:
            raise NucleicError("unlanded_work", "This would be lost: cart.py", "")
        return Removal(id=id, name=id, unlanded=True, rescue_ref="refs/rescue")

    host = Host(session("docs"))
    host.results["remove"] = remove
    async with dashboard(host) as ui:
        await ui.press("d", "enter")
        await ui.see("cart.py", "Shift-F")
        await ui.press("enter", "F")
        await ui.see("refs/rescue")
        assert [call[2]["force"] for call in host.calls] == [False, True]


@in_loop
async def test_a_new_session_starts_here_until_a_session_is_selected_by_hand():
    async with dashboard(Host(session("docs")), folder="/code/here") as ui:
        await ui.press("c")
        await ui.see("Repository  /code/here")
        await ui.press("escape", "down", "c")
        await ui.see("Repository  /code/shop")


@in_loop
async def test_a_refused_form_keeps_what_was_typed():
    host = Host()
    host.results["run"] = NucleicError("no_repository", "That is no repository.", "git init")
    async with dashboard(host) as ui:
        await ui.press("c", *"a long task", "enter")
        await ui.see("a long task", "That is no repository.", "fix: git init")


@in_loop
async def test_a_long_transcript_opens_at_its_end_and_scrolls_back_to_its_start():
    notes = (e.Notice(code="n", text=f"note {n}.") for n in range(2500))
    async with dashboard(Host(session("docs")).say("docs", *notes)) as ui:
        await ui.see("note 2499.")
        await ui.press("home")
        await ui.see("of 2,500", "note 500.")
        await ui.press("home")
        await ui.see("note 0.")


@in_loop
async def test_a_slow_or_failing_host_holds_up_no_other_and_comes_back():
    here, there, slow = Host().ask(request("same")), Host().ask(request("same", "make far")), Host()
    released = threading.Event()
    slow.results["sessions"] = lambda _: released.wait() and []
    async with dashboard(hosts={"local": here, "build": there, "slow": slow}) as ui:
        await ui.see("shop on local", "shop on build", "slow: connecting…")
        there.results["sessions"] = NucleicError("unreachable", "No route to it.", "")
        await ui.see("✗ build: No route to it.", "shop on build as last seen", "2 sessions")
        there.results.clear()
        await ui.see(without="No route")
        if ui.app.state.inbox.current.host != "build":
            await ui.press(" ")
        await ui.read("build: same wants", "make far")
        await ui.press("y")
        await ui.calls_ended()
        assert (here.calls, there.calls) == ([], [("approve", "same-1")])
        released.set()


@pytest.mark.parametrize(
    ("bell", "on", "rings"), [(True, "finished", 1), (False, "finished", 0), (True, "waiting", 0)]
)
@in_loop
async def test_the_bell_rings_for_news_only_and_can_be_turned_off(bell, on, rings):
    host = Host(session("old", "failed"), session("new", "running"), bell=bell, on=[on])
    host.ask(request("ask"))
    async with dashboard(host) as ui:
        await ui.see("1 working")
        assert ui.bells == 0
        host.put(session("new", "idle"))
        await ui.see(without="1 working")
        assert ui.bells == rings


@pytest.mark.parametrize(
    ("before", "after", "reasons"),
    [
        (session("s", "running"), session("s", "failed"), {"failed"}),
        (session("s", "running"), session("s", "limited"), {"limited"}),
        (session("s", "running"), session("s", "running", health="unresponsive"), {"failed"}),
        (session("s", "running"), session("s", "waiting", health="disk_full"), {"disk_full"}),
        (session("s"), session("s", turns=2), {"finished"}),
        (session("s"), session("s", landed=True), set()),
        (session("s", "running"), session("s", "stopped"), set()),
        (session("s", "stopped"), session("s"), set()),
    ],
)
def test_what_counts_as_news(before, after, reasons):
    assert news(HostSnapshot(True, (before,)), HostSnapshot(True, (after,))) == reasons


@in_loop
async def test_no_view_breaks_in_a_tiny_terminal():
    async with dashboard(Host().ask(request("one")), (20, 5)) as ui:
        for key in "cfmxd/g!?vz:lubBF":
            await ui.press(key, "escape")
        await ui.see("Nucleic")
        assert ui.app.return_code is None


@given(st.lists(st.text("ab 界\u0301\n", max_size=60), max_size=4), st.integers(12, 30))
def test_rows_fit_and_lose_nothing(texts, width):
    canvas = Canvas(width)
    rows = canvas.rows(
        "".join(canvas.paint(text, "bold" * (n % 2)) for n, text in enumerate(texts))
    )
    assert max(row.cell_len for row in rows) <= width
    assert "".join(row.plain for row in rows) == "".join(texts).replace("\n", "")
