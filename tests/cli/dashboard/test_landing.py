"""What the dashboard shows before and after a merge, and how it cuts long output."""

from nucleic.api import Conflict, MergeResult
from nucleic.core.transcript import events as e
from tests.cli.dashboard.headless import dashboard, in_loop
from tests.cli.dashboard.hosts import Host, session

LONG = "".join(f"line {number}\n" for number in range(1, 1001))


def merging(**facts):
    host = Host(session("cart"))
    usual = {"session": "cart", "name": "cart", "strategy": "squash", "target": "main"}
    host.results["merge"] = [MergeResult(**usual | facts)]
    return host


@in_loop
async def test_the_message_is_shown_and_can_be_edited_and_a_missing_check_is_named():
    host = merging(outcome="landed", commit="a" * 40, files=["cart.py"])
    async with dashboard(host) as ui:
        await ui.press("m")
        await ui.see("│ Sum the cart's lines", "│ It was always zero.", "No check is set")
        await ui.press("e", "ctrl+u", "enter")
        await ui.see("needs a subject")
        await ui.press("escape")
        await ui.see("│ Sum the cart's lines")
        await ui.press("e", "ctrl+u", *"- Fix it", "tab", *" Oops.", "enter")
        await ui.see("│ - Fix it", "│ It was always zero. Oops.")
        assert host.calls == []
        await ui.press("enter")
        await ui.see("landed on main", "no check is set", ".nucleic.toml")
        assert host.calls[0][2]["message"] == "- Fix it\n\nIt was always zero. Oops."


@in_loop
async def test_long_lists_and_a_checks_long_output_are_cut():
    host = merging(outcome="check_failed", code="check_failed", output=LONG, exit_code=5)
    files = [f"file-{number}" for number in range(5000)]
    host.results["conflicts"] = [
        Conflict(sessions=["cart", "main"], files=files, with_target=True, repo="/code/shop")
    ]
    async with dashboard(host, size=(100, 70)) as ui:
        await ui.press("m")
        await ui.see("4,980 more. See them all with: nucleic conflicts --all-files")
        await ui.press("enter")
        await ui.see("has not landed", "│ line 1000", without="│ line 980")


@in_loop
async def test_a_long_set_up_shows_its_end_and_how_to_see_the_rest():
    host = Host(session("cart", "starting", stage="setup"))
    host.say("cart", e.SetupStarted(command="make"), e.ScriptOutput(script="setup", text=LONG))
    async with dashboard(host, size=(100, 50)) as ui:
        await ui.see("● Setup make", "line 1000", "nucleic logs cart --output setup")
        host.say("cart", e.SetupFinished(exit_code=0))
        await ui.see("line 981", "line 1000", "--output setup", without="line 980")
