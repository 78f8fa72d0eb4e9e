"""Whole screens, held against the text in `screens/`. `make screens` writes that anew."""

from dataclasses import replace

import pytest

from nucleic.api import (
    Conflict,
    Drift,
    MergeResult,
    Metric,
    Metrics,
    NucleicError,
    Process,
    RepoSettings,
    Sample,
)
from nucleic.core.risk import RISKS
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Capabilities
from tests.cli.dashboard.headless import dashboard, in_loop
from tests.cli.dashboard.hosts import Host, needing, request, rule, session

RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN = range(1, 7)
CALLS = {
    "read_only": (GREEN, {"command": "cat README.md"}),
    "edit": (
        BLUE,
        {
            "command": None,
            "tool": "Edit",
            "paths": ["/trees/fix-cart/cart.py"],
            "diff": "@@ -1 +1 @@\n-total = 0\n+total = sum(lines)\n",
        },
    ),
    "execute": (YELLOW, {"command": "npm test"}),
    "network": (CYAN, {"command": "curl https://example.com"}),
    "sensitive": (MAGENTA, {"command": "cat ~/.ssh/id_ed25519"}),
    "outside": (MAGENTA, {"command": "touch notes", "cwd": "/etc"}),
    "destructive": (RED, {"command": "rm -rf build"}),
    "unknown": (RED, {"command": None, "tool": "mcp__linear__save", "input": {"title": "Cart"}}),
}
TALK = (
    e.PromptQueued(text="Fix the cart's total"),
    e.Message(text="The total **ignores** quantities."),
    e.ToolStarted(tool_id="1", tool="Edit", summary="/trees/fix-cart/cart.py", input={}),
    e.TextDelta(text="Now it multiplies each"),
)


def halted(need, reason):
    return {"reason": reason, **needing(need, reason)}


def twenty():
    changed = {"lines_added": 120, "lines_removed": 14, "cost_usd": 1.25}
    conflicting = needing("conflict", "It conflicts with main.")
    finished = needing("review", "Cards can be redeemed.")
    host = Host(
        session("port-parser", "waiting", "web", **needing("approval", "npm test")),
        session(
            "upgrade-react", "failed", "web", cost_usd=0.4, **halted("failed", "API error 500")
        ),
        session("rewrite-docs", "limited", cost_usd=5.0, **halted("limited", "over its budget")),
        session("fix-cart", conflicts=["main"], behind=3, **conflicting, **changed),
        session("gift-cards", verdict="passed", cost_is_estimate=True, **finished, **changed),
        session("add-coupons", conflicts=["tax-rates"], **changed),
        session("tax-rates", conflicts=["add-coupons"], **changed),
        session("bump-deps", repo="api", landed=True, agent="codex"),
        *(session(f"type-hints-{n}", "running", "api", stage="turn", **changed) for n in range(8)),
        session("a-session-with-a-rather-long-name", "starting", stage="setup"),
        session("translate", "queued", stage="slot"),
        session("by-hand", "external", "web", stage="external"),
        session("old-idea", "stopped", "web"),
    )
    return host.ask(request("port-parser"))


@in_loop
async def test_no_sessions():
    async with dashboard(Host()) as ui:
        await ui.see("Press c")
        await ui.matches("0-sessions")


@in_loop
async def test_one_session_and_its_tabs():
    host = Host(session("fix-cart", "running", stage="turn", cost_usd=0.12)).say("fix-cart", *TALK)
    async with dashboard(host) as ui:
        await ui.see("multiplies")
        await ui.matches("1-session")
        await ui.press("right")
        await ui.see("+total")
        await ui.matches("diff")
        assert [ui.style_of(t).color.number for t in ("-total", "+total")] == [RED, GREEN]
        await ui.press("tab")
        await ui.see("[Log]", 'tool_started tool_id="1"', "text_delta ×1")
        await ui.press("?")
        await ui.see("create a session")
        await ui.matches("help")
        await ui.press("end")
        await ui.see("Marks in the list")
        await ui.matches("help-end")


@pytest.mark.parametrize("size", [(80, 24), (170, 30)], ids=["narrow", "wide"])
@in_loop
async def test_twenty_sessions(size):
    async with dashboard(twenty(), size) as ui:
        await ui.see("20 sessions", "npm test")
        await ui.matches(f"20-sessions-{size[0]}x{size[1]}")
        await ui.press(*"j" * 30)
        await ui.see("›  type-hints-7", "\napi\n")


@pytest.mark.parametrize("risk", RISKS)
@in_loop
async def test_the_bar_for_each_risk(risk):
    colour, call = CALLS[risk]
    async with dashboard(Host().ask(request("fix-cart", risk=risk, **call))) as ui:
        await ui.read("y allow")
        await ui.matches(f"bar-{risk}")
        badge = ui.style_of(risk.replace("_", " ").upper())
        assert (badge.color.number, badge.reverse) == (colour, True)


@in_loop
async def test_a_sandboxed_session_that_wants_to_connect():
    text = 'The sandbox refused a connection. This line allows it: hosts = ["npm", "example.com"]'
    host = Host(session("fix-cart", sandbox=True), session("tax-rates"))
    host.say("fix-cart", e.Notice(code="sandbox_blocked", text=text, level="warning"))
    asked = request("fix-cart", None, "network", "network", tool="network")
    host.ask(replace(asked, summary="example.org", options=["allow", "deny"]))
    host.rules = [replace(rule("example.org"), kind="fetch")]
    async with dashboard(host) as ui:
        await ui.see("hosts = [")
        await ui.read("a always")
        await ui.matches("sandbox")


@pytest.mark.parametrize("modified_input", [False, True])
@pytest.mark.parametrize("deny_message", [False, True])
@in_loop
async def test_the_bar_offers_only_what_the_backend_can_do(modified_input, deny_message):
    can = Capabilities(modified_input=modified_input, deny_message=deny_message)
    host = Host().ask(request("fix-cart", can=can))
    host.rules = [rule("npm test *")]
    async with dashboard(host) as ui:
        await ui.read("a always")
        await ui.matches("bar-can" + "-edit" * modified_input + "-say-why" * deny_message + "-deny")
        for key, is_offered in (("e", modified_input), ("w", deny_message)):
            await ui.press(key)
            assert (ui.app.state.dialog is not None) == is_offered
            await ui.press("escape")
            await ui.read("a always")


@in_loop
async def test_a_question_and_a_plan():
    asked = [{"text": "Which currency?", "choices": ["EUR", "USD"], "multiple": False}]
    host = Host().ask(
        request("prices", None, kind="question", questions=asked),
        request("port", None, kind="plan", plan="1. Port the lexer\n2. Port the parser"),
    )
    async with dashboard(host) as ui:
        await ui.read("Which currency?")
        await ui.matches("bar-question")
        await ui.press(" ")
        await ui.read("Port the lexer")
        await ui.matches("bar-plan")
        await ui.press("y")
        await ui.read("Which currency?")
        await ui.press("y", "3", "2")
        await ui.calls_ended()
        assert host.calls == [("approve", "port-1"), ("answer", "prices-1", "USD")]


@in_loop
async def test_set_up_is_shown_as_it_runs_and_when_it_fails():
    host = Host(session("fix-cart", "starting", stage="setup")).say(
        "fix-cart",
        TALK[0],
        e.SetupStarted(command="npm ci"),
        e.ScriptOutput(script="setup", text="added 214 packages\nbuilding sharp\n"),
    )
    async with dashboard(host) as ui:
        await ui.see("building sharp")
        await ui.matches("set-up")
        reason = "the setup command exited with 1"
        host.put(session("fix-cart", "failed", reason=reason, fix="nucleic resume fix-cart"))
        await ui.see("fix: nucleic resume")
        await ui.matches("set-up-failed")


@in_loop
async def test_a_new_session_shows_an_untrusted_set_up_and_goes_on_once_it_is_trusted():
    host = Host()
    scripts = {"setup": "npm ci", "teardown": None, "check": "npm test", "base": None}
    settings = RepoSettings(path="/code/shop/.nucleic.toml", digest="d", trusted=False, **scripts)
    host.results = {
        "run": NucleicError("untrusted_config", "It is not trusted.", "nucleic trust"),
        "repo_settings": settings,
        "trust": settings,
    }
    async with dashboard(host, folder="/code/shop") as ui:
        await ui.press("c", *"Fix the cart")
        await ui.see("Fix the cart")
        await ui.matches("new-session")
        await ui.press("enter")
        await ui.see("These run as you")
        await ui.matches("set-up-trust")
        host.results["run"] = session("fix-cart")
        await ui.press("enter", "y", "T")
        await ui.see("Started fix-cart")
        run = ("run", {"repo": "/code/shop", "prompt": "Fix the cart", "plan": False})
        assert host.calls == [run, ("trust", settings), run]


@in_loop
async def test_conflicts_before_and_after_a_merge():
    def conflict(*names):
        return Conflict(
            sessions=list(names), files=["cart.py"], with_target="main" in names, repo="/code/shop"
        )

    def merge(_, id, strategy, fix):
        refusal = {"message": "It conflicts with main in cart.py.", "exit_code": 5}
        return [
            MergeResult(
                session=id,
                name=id,
                outcome="conflict",
                strategy=strategy,
                handed_over=fix,
                **refusal,
            )
        ]

    host = Host(
        session("fix-cart", conflicts=["main", "tax"]), session("tax", conflicts=["fix-cart"])
    )
    found = [conflict("fix-cart", "main"), conflict("tax", "fix-cart"), conflict("tax", "main")]
    host.results = {"conflicts": found, "merge": merge}
    async with dashboard(host) as ui:
        await ui.press("m")
        await ui.see("cannot land")
        await ui.matches("conflicts")
        await ui.press("tab", "enter")
        await ui.see("has not landed")
        await ui.matches("conflicts-refused")
        await ui.press("f")
        await ui.see("was asked to fix it")
        assert [call[2] for call in host.calls] == [
            {"strategy": "merge", "fix": fix} for fix in (False, True)
        ]


@in_loop
async def test_diagnostics_show_any_metric_and_outlast_a_refusal():
    host = Host()
    gauge = Metric("brand_new_gauge", "gauge", "", [Sample({"peer": "phone"}, 3)])
    figures = {"cpu_percent": 12.4, "memory_bytes": 50 << 20, "descendants": 2}
    host.results = {
        "metrics": Metrics([gauge], [], [Drift("codex", "1.2", "item/new", 7)]),
        "processes": [Process(role="agent", session="s", session_name="cart", pid=41, **figures)],
    }
    async with dashboard(host) as ui:
        await ui.press("g")
        await ui.see("brand_new_gauge")
        await ui.matches("diagnostics")
        host.results["processes"] = NucleicError("refused", "This device may not.", "")
        await ui.press("escape", "g")
        await ui.see("This device may not.", "brand_new_gauge")


@in_loop
async def test_without_colour_the_screen_says_the_same(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with dashboard(twenty()) as ui:
        await ui.see("20 sessions", "npm test")
        await ui.matches("20-sessions-80x24")
        styles = [segment.style for strip in ui.strips for segment in strip if segment.style]
        colours = [colour for style in styles for colour in (style.color, style.bgcolor) if colour]
        assert all(colour.is_default for colour in colours)
        assert ui.style_of("EXECUTE").reverse


@in_loop
async def test_an_agents_text_is_never_markup_or_an_escape():
    trap = "[red]x[/] [@click=app.quit]y \x1b[35mz\x1b[2J"
    host = Host(session("[b]s", last_message=trap), session("t")).ask(request("t", trap + "\u202e"))
    host.say("[b]s", e.PromptQueued(text=trap), e.Message(text=trap))
    async with dashboard(host, (140, 24)) as ui:
        await ui.press("down")
        await ui.see("› [red]x[/] [@click=app.quit]y z\n", "[b]s  [Conversation]")
        await ui.matches("markup")
        assert "\x1b" not in ui.text
        assert r"$ [red]x[/] [@click=app.quit]y \x1b[35mz\x1b[2J\u202e" in ui.text
