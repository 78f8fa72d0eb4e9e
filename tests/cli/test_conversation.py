from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nucleic.cli.views import markdown
from nucleic.cli.views.conversation import Conversation
from nucleic.core.text.display import printable
from nucleic.core.transcript import events as e
from tests.cli.screens import Terminal, pipe, without_colour

REPLY = "# alpha\n\nbeta **gamma**\n\n```py\ndelta\n\nzulu\n```\n\n- kilo\n\n- lima\n"
WORDS = ["alpha", "beta", "gamma", "delta", "zulu", "kilo", "lima"]
HOSTILE = (
    "\x1b[2J \x1b]0;title\x07 \x9b31m \u202e &#27;[2J &#x9b; &#x202e; [a](http://x/%1b) "
    "<http://x/%1b%5D8;;y%07> ![i](http://x/i.png)"
)


def followed(screen, events):
    conversation = Conversation(screen)
    return "".join(conversation.feed(event) + conversation.catch_up() for event in events)


@settings(max_examples=30, deadline=None)
@given(cuts=st.sets(st.integers(0, len(REPLY))), on_terminal=st.booleans())
def test_a_reply_is_printed_once_however_its_deltas_are_split(cuts, on_terminal):
    edges = sorted(cuts | {0, len(REPLY)})
    deltas = [e.TextDelta(text=REPLY[a:b]) for a, b in pairwise(edges)]
    shown = followed(Terminal() if on_terminal else pipe(), [*deltas, e.Message(text=REPLY)])
    assert [word for word in shown.split() if word.strip("*") in WORDS] == [
        "**gamma**" if word == "gamma" and not on_terminal else word for word in WORDS
    ]
    assert ("```" in shown) is not on_terminal


def test_a_whole_block_is_printed_while_the_next_is_still_a_draft():
    conversation = Conversation(Terminal())
    conversation.feed(e.TextDelta(text="first\n\nsec"))
    assert conversation.catch_up() == "first\n"
    assert conversation.draft().strip() == "sec"


def test_a_reply_that_a_crash_cut_off_is_still_shown():
    ending = e.TurnFinished(outcome="interrupted", reason="the worker died")
    shown = followed(Terminal(), [e.TextDelta(text="half a tho"), ending])
    assert shown == "half a tho\n\n! The turn was interrupted: the worker died\n"


def test_joining_a_reply_halfway_repeats_nothing():
    shown = followed(pipe(), [e.TextDelta(text="two "), e.Message(text="one two three")])
    assert shown == "two three\n"


def test_a_tool_call_takes_one_line():
    call = e.ToolStarted(tool_id="t", tool="Bash", summary="echo\n" + "長" * 200, input={})
    done = e.ToolFinished(tool_id="t", status="ok", output="noise")
    assert followed(Terminal(20), [call, done]) == "● Bash echo 長長長…\n"


@pytest.mark.parametrize(
    "event",
    [
        e.Message(text=HOSTILE),
        e.Message(text=HOSTILE, subagent="s"),
        e.Reasoning(text=HOSTILE),
        e.PromptQueued(text=HOSTILE),
        e.ToolStarted(tool_id="t", tool=HOSTILE, summary=HOSTILE, input={}),
        e.ToolFinished(tool_id="t", status="failed", output=HOSTILE),
        e.Notice(code="c", text=HOSTILE),
        e.TurnFinished(outcome="failed", reason=HOSTILE),
    ],
    ids=lambda event: event.kind,
)
def test_nothing_but_colour_reaches_the_terminal(event):
    shown = without_colour(followed(Terminal(400, colour=True), [event]))
    assert "http://x/" in shown
    assert shown == printable(shown)


@pytest.mark.parametrize("text", ["Vec<T> in <div>", "[bold]x[/bold] :smile:", "[ref]: http://x"])
def test_text_that_looks_like_markup_is_kept(text):
    assert markdown.rendered(text, 80, colour=False) == text


def test_a_table_too_wide_for_the_terminal_loses_nothing():
    path = "a/very/long/path/that/cannot/be/wrapped.py"
    assert path in markdown.rendered(f"| x | y |\n|-|-|\n| {path} | {path} |", 30, colour=False)


@pytest.mark.parametrize("unit", ["[", "*a ", "> ", "- ", "|a", "`a``", "x"])
@pytest.mark.parametrize("size", [markdown.CHARS_MAX, 7_000_000])
def test_huge_and_pathological_messages_are_rendered(unit, size):
    text = unit * (size // len(unit) - 3) + "END"
    assert "END" in followed(Terminal(colour=True), [e.Message(text=text)]).replace("\n", "")
