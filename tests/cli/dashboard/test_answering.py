"""A key answers the request that it was meant for, and no other."""

import pytest

from nucleic.api import NucleicError
from tests.cli.dashboard.headless import dashboard, in_loop
from tests.cli.dashboard.hosts import Host, request, rule, session


def two():
    return Host().ask(request("one", "make one"), request("two", "make two"))


@pytest.mark.parametrize(
    ("keys", "call"),
    [
        ("y", ("approve", "one-1")),
        ("a", ("approve_always", "one-1")),
        ("n", ("deny", "one-1")),
        ("s", ("deny", "one-1", {"stop": True})),
        (["w", *"say no", "enter"], ("deny", "one-1", {"message": "say no"})),
        (
            ["e", "ctrl+w", *"al", "left", "l", "enter"],
            ("approve", "one-1", {"input": {"command": "make all"}}),
        ),
    ],
)
@in_loop
async def test_an_answer_moves_to_the_next_and_a_double_tap_does_not_answer_that(keys, call):
    host = two()
    host.rules = [rule("make *")]
    async with dashboard(host) as ui:
        await ui.read("$ make one")
        await ui.press(*keys, "y")
        await ui.see("$ make two", "›! two")
        await ui.calls_ended()
        assert host.calls == [call]


@in_loop
async def test_a_key_that_is_held_down_answers_once():
    host = two()
    async with dashboard(host) as ui:
        await ui.read("$ make one")
        for _ in range(30):
            await ui.press("y")
            ui.now += 0.05
        await ui.calls_ended()
        assert host.calls == [("approve", "one-1")]


@pytest.mark.parametrize("risk", ["destructive", "unknown"])
@pytest.mark.parametrize("opening", ["", "v"], ids=["bar", "reader"])
@in_loop
async def test_a_destructive_call_needs_a_second_and_different_key(risk, opening):
    host = Host().ask(request("one", "rm -rf build", risk))
    async with dashboard(host) as ui:
        await ui.read("rm -rf build")
        await ui.press(*opening, "Y", "y", "y", "y")
        await ui.see("Shift-Y")
        await ui.calls_ended()
        assert host.calls == []
        await ui.press("Y")
        await ui.calls_ended()
        assert host.calls == [("approve", "one-1")]


@in_loop
async def test_a_request_that_has_just_arrived_takes_no_key_and_not_the_selection():
    host = Host(session("mine"), session("one"))
    async with dashboard(host) as ui:
        host.listed.reverse()
        host.ask(request("one"))
        await ui.see("npm test", "›  mine")
        await ui.press("y")
        await ui.see("that key was ignored")
        assert host.calls == []


@in_loop
async def test_an_arrival_displaces_neither_the_request_nor_what_is_being_typed():
    host = Host().ask(request("one", "make one"))
    async with dashboard(host) as ui:
        await ui.read("$ make one")
        await ui.press("f", *"say ")
        host.ask(request("older", requested_at="2000"))
        await ui.read("2 need you")
        await ui.press(*"yes", "enter")
        await ui.read("$ make one", "2 of 2")
        await ui.paste("yyy")
        await ui.press("n")
        await ui.calls_ended()
        assert host.calls == [("send", "one", "say yes", {"delivery": "queue"}), ("deny", "one-1")]


@in_loop
async def test_after_an_answer_elsewhere_the_next_request_waits_to_be_called_up():
    host = Host().ask(*(request(name, f"rm -r {name}", "destructive") for name in ("one", "two")))
    async with dashboard(host) as ui:
        await ui.read("$ rm -r one")
        await ui.press("y")
        host.settle("one-1")
        await ui.read("answered elsewhere")
        await ui.press("Y", "y", "Y", "n")
        await ui.press(" ")
        await ui.read("$ rm -r two")
        assert host.calls == []
        await ui.press("n")
        await ui.calls_ended()
        assert host.calls == [("deny", "two-1")]


@in_loop
async def test_a_command_that_does_not_fit_is_shown_whole_before_it_is_allowed():
    host = Host().ask(request("one", "true\n" * 60 + "echo the end"))
    async with dashboard(host) as ui:
        await ui.read("v shows all of it")
        await ui.press("y", "y", "end")
        await ui.see("echo the end")
        await ui.calls_ended()
        assert host.calls == []
        await ui.press("Y")
        await ui.calls_ended()
        assert host.calls == [("approve", "one-1")]


@in_loop
async def test_a_request_comes_back_when_its_answer_fails():
    host = Host().ask(request("one"))
    host.results["approve"] = NucleicError("no_answer", "The service is silent.", "try again")
    async with dashboard(host) as ui:
        await ui.read("npm test")
        await ui.press("y")
        await ui.see("The service is silent.", "$ npm test")


@in_loop
async def test_several_questions_are_answered_by_number_or_in_words():
    questions = [
        {"text": "Which?", "choices": ["red", "green", "blue"], "multiple": True},
        {"text": "Why?", "choices": [], "multiple": False},
    ]
    host = Host().ask(request("one", None, kind="question", questions=questions))
    async with dashboard(host) as ui:
        await ui.read("Which?")
        await ui.press("t", *"1 3", "enter", *"taste", "enter")
        await ui.calls_ended()
        assert host.calls == [("answer", "one-1", "red, blue", "taste")]


@in_loop
async def test_edited_input_that_is_no_json_object_is_not_sent():
    host = Host().ask(request("one", None, input={"a": 1}))
    async with dashboard(host) as ui:
        await ui.read("y allow")
        await ui.press("e", "backspace", "enter")
        await ui.see("That is not JSON")
        await ui.press("ctrl+u", *"null", "enter")
        await ui.see("must be a JSON object")
        assert host.calls == []
