"""The menu, and the actions that branch, update, find and bring back sessions."""

import queue
import threading
import time
from dataclasses import replace

import pytest

from nucleic.api import (
    CheckResult,
    Conversation,
    NucleicError,
    PullRequest,
    Rewind,
    SearchHit,
    UpdateResult,
    Upload,
)
from nucleic.cli.dashboard.actions import keys, reviewing
from nucleic.cli.typed_paths import paths_in
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import timestamp
from tests.cli.dashboard.headless import dashboard, in_loop
from tests.cli.dashboard.hosts import Host, session

EARLIER = timestamp(time.time() - 2.5 * 3600)


def turns(*prompts):
    for number, text in enumerate(prompts, 1):
        yield e.PromptQueued(text=text)
        yield e.TurnStarted(prompt=3 * number - 2, turn=number)
        yield e.TurnFinished(outcome="completed")


def hit(name, seq, **facts):
    snippet = "It took a while to see what was wrong, but the limiter drops every second request."
    found = {"snippet": snippet, "matches": [(47, 54)], "kind": "message", "agent": "claude"}
    return SearchHit(session=name, name=name, seq=seq, time=EARLIER, **found | facts)


@in_loop
async def test_the_menu_and_the_help_have_every_command():
    async with dashboard(Host(session("cart", behind=2))) as ui:
        await ui.press(":")
        await ui.see("Actions for cart")
        await ui.matches("menu")
        for command in keys.COMMANDS:
            if command.key != ":":
                await ui.press("ctrl+u", *command.word)
                await ui.see(f"› {command.word.capitalize()}: {command.help}")
    async with dashboard(Host(), (80, 60)) as ui:
        await ui.press("?")
        await ui.see(*(command.help for command in (*keys.COMMANDS, *reviewing.COMMANDS)))


@in_loop
async def test_a_watch_on_a_pull_request_is_started_shown_and_stopped():
    host = Host(session("cart"))
    place = {"remote": "origin", "branch": "cart", "commit": "c", "url": "https://example.test/1"}
    opened = PullRequest(session="cart", name="cart", outcome="opened", watched=True, **place)
    host.results = {"pull_request": opened, "stop_watch": session("cart")}
    async with dashboard(host) as ui:
        await ui.press(":", *"push, and", "enter", "right", "enter")
        await ui.see("It is being watched.")
        host.put(session("cart", watch="watching", watch_fixes=1, watch_fixes_max=5))
        await ui.see("watching 1/5 fixes")
        await ui.press(":", *"unwatch", "enter", "enter")
        await ui.see("Stopped watching")
    assert host.calls == [("pull_request", "cart", {"watch": True}), ("stop_watch", "cart")]


@in_loop
async def test_rewind_fork_handoff_and_unsend():
    host = Host(session("cart")).say("cart", *turns("Fix the total", "Add coupons", "Add tax"))
    rewound = Rewind(session="cart", name="cart", turn=2, files=["tax.py"])
    host.results = {
        "rewind": rewound,
        "undo_rewind": replace(rewound, turn=None),
        "fork": session("other"),
        "handoff": session("cart", agent="codex"),
        "unsend": ["Add shipping"],
    }
    async with dashboard(host) as ui:
        await ui.press("b")
        await ui.see("0. The start", "Turn 3")
        await ui.matches("rewind")
        await ui.press("2", "enter")
        await ui.see("cart is as it was after turn 2: 1 file changed.")
        await ui.press("B", "enter")
        await ui.see("as it was before the last rewind")
        for choice in ("", "total"):
            await ui.press("F", *choice)
            await ui.see("1. Fix the total")
            await ui.press("enter", *"Try", "tab", *choice, "enter")
            await ui.see("Started other")
        await ui.press(":", *"hand", "enter")
        await ui.see("› codex", "not installed", without="  claude")
        await ui.press("enter", "enter")
        await ui.see("codex takes over cart with its next prompt.")
        await ui.press(":", *"unsend", "enter", "enter")
        await ui.see("Withdrew 1 prompt", "Add shipping")
        await ui.press("f", *" too", "enter")
        await ui.calls_ended()
    assert host.calls == [
        ("rewind", "cart", 2),
        ("undo_rewind", "cart"),
        ("fork", "cart", "Try", {"name": None, "turn": None, "agent": None}),
        ("fork", "cart", "Try", {"name": "total", "turn": 1, "agent": None}),
        ("handoff", "cart", "codex", "", {"model": None}),
        ("unsend", "cart"),
        ("send", "cart", "Add shipping too", {"delivery": "queue"}),
    ]


@in_loop
async def test_a_typed_number_chooses_that_very_turn():
    host = Host(session("cart")).say("cart", *turns(*["Step 1"] * 12))
    async with dashboard(host) as ui:
        await ui.press("b", "1")
        await ui.see("› 1. Step 1", "  12. Step 1")


@in_loop
async def test_a_check_runs_on_behind_the_keys_and_an_update_offers_its_conflict_to_the_agent():
    def check(_, id):
        released.wait()
        facts = {"command": "make", "target": "main", "output": "1 failed", "exit_code": 5}
        return CheckResult(session=id, name=id, verdict="failed", message="It exited 2.", **facts)

    def update(_, id, strategy, fix):
        facts = {"message": "It conflicts in cart.py.", "handed_over": fix, "exit_code": 5}
        return [UpdateResult(session=id, name=id, outcome="conflict", strategy=strategy, **facts)]

    host, released = Host(session("cart", behind=2)), threading.Event()
    host.results = {"check": check, "update": update}
    async with dashboard(host) as ui:
        await ui.press("C", "escape", "u")
        await ui.see("It lacks 2 commits of main.")
        released.set()
        await ui.see("cart fails its check. It exited 2.", "Update cart from main")
        await ui.press("tab", "enter")
        await ui.see("It conflicts in cart.py.", "f have the agent fix it")
        await ui.press("f")
        await ui.see("was asked to resolve the conflict")
        await ui.press("C")
        await ui.see("│ 1 failed")
        await ui.press("f", "enter")
        await ui.calls_ended()
    told = "The check (make) fails. Please fix that.\n\n1 failed"
    assert host.calls[1:] == [
        *(("update", "cart", {"strategy": "rebase", "fix": fix}) for fix in (False, True)),
        ("check", "cart"),
        ("send", "cart", told, {"delivery": "queue"}),
    ]


@in_loop
async def test_a_hit_on_another_host_opens_a_removed_session_at_its_place():
    def notes(word):
        return [e.Notice(code="n", text=f"{word} {number}.") for number in range(2100)]

    here, there, broken = Host(session("docs")), Host(), Host()
    reply = "\n\n".join([*(f"Paragraph {number}." for number in range(30)), "The limiter leaks."])
    there.said["old"] = [*notes("before"), e.Message(text=reply), *notes("after")]
    there.removed = [session("old", "archived", "api", seq=4201)]

    def restore(_, id):
        there.put(session(id, repo="api", seq=4201))
        return there.listed[0]

    here.results["search"] = [hit("docs", 1), hit("docs", 2, kind="tool_started", tool="Bash")]
    there.results = {"search": [hit("old", 2101, archived=True)], "restore": restore}
    broken.results["search"] = NucleicError("unreachable", "No route to it.", "")
    async with dashboard(hosts={"local": here, "build": there, "off": broken}) as ui:
        await ui.press("ctrl+f", *"limiter")
        await ui.see("1 of 3", "off: No route to it.", without="Searching")
        await ui.matches("search")
        await ui.press("down", "enter")
        await ui.see("The limiter leaks.", "after 3.", "r restores it", without="Paragraph 27.")
        await ui.until(lambda: ui.style_of("limiter").reverse)
        await ui.press("escape")
        await ui.see("api on build", "archived", "The limiter leaks.")
        await ui.press("escape")
        await ui.see(without="archived")

        await ui.press(":", *"restore", "enter")
        await ui.see("› old on build")
        await ui.press("enter", "r", "enter")
        await ui.see("Restored old.", "2 sessions", without="archived")
        assert (here.calls, there.calls) == ([], [("restore", "old")])


@in_loop
async def test_a_search_shows_only_the_hits_of_what_was_typed_last():
    def search(_, text, limit):
        asked.append(text)
        released.wait()
        return [hit(f"hit-of-{text}", 1)]

    host, asked, released = Host(), [], threading.Event()
    host.results["search"] = search
    async with dashboard(host) as ui:
        await ui.press("ctrl+f", *"quick")
        released.set()
        await ui.see("hit-of-quick")
        assert asked == ["q", "quick"]


@in_loop
async def test_a_slow_hosts_hits_do_not_move_the_choice():
    here, slow, released = Host(session("one"), session("two")), Host(), threading.Event()
    here.results["search"] = [hit("one", 1), hit("two", 1)]
    slow.results["search"] = lambda *_, limit: released.wait() and [hit("far", 1)]
    async with dashboard(hosts={"local": here, "slow": slow}) as ui:
        await ui.press("ctrl+f", "x")
        await ui.see("two on local", "Searching…")
        await ui.press("down")
        released.set()
        await ui.see("far on slow", "› two on local", without="Searching…")


@in_loop
async def test_a_conversation_is_imported():
    host = Host()
    usual = {"agent": "codex", "updated_at": EARLIER, "folder": "/code/shop"}
    held = [Conversation(native_id=f"id-{t}", title=f"About {t}", **usual) for t in ("tax", "cart")]
    host.results = {"conversations": held, "import_conversation": session("about-cart")}
    async with dashboard(host, folder="/code/shop") as ui:
        await ui.press(":", *"import", "enter", "tab", "tab", "right", "enter")
        await ui.see("About tax")
        await ui.press(*"cart", "enter")
        await ui.see("Started about-cart")
    options = {"repo": "/code/shop", "agent": "codex", "name": None, "sandbox": True}
    assert host.calls == [("import_conversation", "id-cart", options)]


@in_loop
async def test_the_mode_all_is_offered_only_with_a_sandbox():
    host = Host(session("cart"))
    host.results["run"] = session("new")
    async with dashboard(host) as ui:
        for then in ([], ["up", "right"]):
            await ui.press("c", "x", *["tab"] * 4, "right", "tab", "left")
            await ui.see("auto [all]")
            await ui.press(*then, "enter")
            await ui.calls_ended()
    usual = {"repo": "/code/shop", "prompt": "x", "plan": False}
    assert host.calls == [
        ("run", usual | {"sandbox": True, "approve": "all"}),
        ("run", usual | {"sandbox": False}),
    ]


@in_loop
async def test_a_new_session_and_a_follow_up_take_files_and_keep_the_form_if_one_is_missing(
    tmp_path,
):
    (shot := tmp_path / "my shot.png").write_bytes(b"picture")
    host = Host(session("cart"))
    host.results["run"] = session("new")
    async with dashboard(host) as ui:
        await ui.press("c", *["tab"] * 7)
        await ui.paste(f"'{shot}' ")
        await ui.press("tab", *"codex, work", "tab", *"12", "tab", *"34", "enter")
        await ui.see("Started new")
        await ui.press("f", *"Look", "tab", *"gone.png", "enter")
        await ui.see("gone.png cannot be attached", "Look")
        await ui.press("ctrl+u")
        await ui.paste(str(shot).replace(" ", "\\ "))
        await ui.press("enter")
        await ui.calls_ended()
    files = {"attachments": [Upload.of("my shot.png", b"picture")]}
    sources = {"issue": "12", "pull_request": "34", "fallbacks": ["codex", "work"]}
    assert host.calls == [
        ("run", {"repo": "/code/shop", "prompt": "", "plan": False, **sources, **files}),
        ("send", "cart", "Look", {"delivery": "queue", **files}),
    ]


@pytest.mark.parametrize(
    ("typed", "paths"),
    [
        ("/a/b\\ c.png  '/d e.pdf' \n", ["/a/b c.png", "/d e.pdf"]),
        ("'/a/it'\\''s.png'", ["/a/it's.png"]),
        ("file:///a/b%20c.png", ["/a/b c.png"]),
        ("/a/Screenshot\\ 9.41\u202fAM.png", ["/a/Screenshot 9.41\u202fAM.png"]),
        ("it's bare.png", ["it's bare.png"]),
    ],
)
def test_paths_are_read_as_terminals_drop_them(typed, paths, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "it's bare.png").touch()
    assert paths_in(typed) == paths


@in_loop
async def test_a_device_that_may_not_control_is_told_before_it_types():
    host = Host(session("cart"))
    host.results["agents"] = NucleicError("out_of_scope", "", "pair it again")
    async with dashboard(hosts={"build": host}) as ui:
        for key in "cfmuCbBFirxd":
            await ui.press(key)
            assert ui.app.state.dialog is None
            await ui.see("lacks the scope control on build", "fix: pair it again")
        await ui.press(":")
        await ui.see("needs the scope control")
        await ui.press(*"review", "enter")
        await ui.see("+total", "f files", without="c comment")
        assert host.calls == []


@in_loop
async def test_a_notice_that_a_tab_repeats_is_said_once():
    notices = queue.SimpleQueue()
    for text in ("No match.", "No match.", "Another."):
        notices.put(text)
    async with dashboard(Host(), notices=notices) as ui:
        await ui.see("Another.")
        assert ui.text.count("No match.") == 1
