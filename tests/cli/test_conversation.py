from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nucleic.cli.views import markdown
from nucleic.cli.views.conversation import Conversation
from nucleic.cli.views.turn_numbers import exchanges
from nucleic.core.text.display import printable
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import stamp, timestamp
from nucleic.core.transcript.values import Attachment
from tests.cli.screens import Terminal, pipe, without_colour

REPLY = "# alpha\n\nbeta **gamma**\n\n```py\ndelta\n\nzulu\n```\n\n- kilo\n\n- lima\n"
WORDS = ["alpha", "beta", "gamma", "delta", "zulu", "kilo", "lima"]
HOSTILE = (
    "\x1b[2J \x1b]0;title\x07 \x9b31m \u202e &#27;[2J &#x9b; &#x202e; [a](http://x/%1b) "
    "<http://x/%1b%5D8;;y%07> ![i](http://x/i.png)"
)


DONE = e.TurnFinished(outcome="completed")
PLACE = e.Place(repo="/r", git_dir="/g", worktree="/w", branch="b", base="main", base_commit="c")


def agent(name):
    return e.AgentSpec(name=name, protocol=name, command=(name,))


def attachment(name, size):
    return Attachment(name=name, kind="image", media_type="image/png", size=size, sha256="0")


def started():
    return e.SessionStarted(name="cart", agent=agent("claude"), place=PLACE, boot_id="b")


def updated(**facts):
    return e.BaseUpdated(**{"target": "main", "commit": "c", "strategy": "merge"} | facts)


def followed(screen, events, **options):
    conversation = Conversation(screen, **options)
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


def test_each_turn_has_its_number_and_its_agent_across_a_fork_and_a_hand_off():
    places = {"folder": "/w", "head": "h", "files": "f"}
    events = [
        started(),
        *(e.PromptQueued(text="one"), e.TurnStarted(turn=1, inherited=True), DONE),
        e.HistoryInherited(source="fork", turn=2, **places),  # Turn 2 was in the agent's interface.
        *(e.ExternalOpened(), e.ExternalClosed()),
        e.PromptQueued(text="four", attachments=(attachment("a.png", 35_000), attachment("b", 1))),
        *(e.TurnStarted(turn=4), e.Message(text="Half of it."), DONE),
        e.AgentChanged(agent=agent("codex"), previous="claude", reason="usage_limit"),
        e.BriefWritten(text="A long brief.\n" * 100),
        *(e.TurnStarted(turn=5), e.Message(text="The rest."), DONE),
    ]
    assert followed(pipe(), events).splitlines() == [
        "› one",
        "─ Turn 1 · copied",
        "· The history that was copied from the parent session ends here.",
        "",
        "─ Turn 3 · claude",
        "· Opened in the agent's own interface. What is said there is not here.",
        "· Back from the agent's own interface.",
        "",
        "› four",
        "  + a.png (34 KiB)",
        "  + b (1 byte)",
        "─ Turn 4 · claude",
        "",
        "Half of it.",
        "",
        "→ codex takes over from claude, which met a usage limit.",
        "· The agent is given a brief of the work so far.",
        "",
        "─ Turn 5 · codex",
        "",
        "The rest.",
    ]


def test_turns_that_store_no_number_are_counted_from_wherever_the_view_starts():
    old = [e.TurnStarted(), DONE, e.ExternalOpened(), e.ExternalClosed(), e.TurnStarted()]

    def numbers(events, **options):
        lines = followed(pipe(), events, **options).splitlines()
        return [int(line.split()[2]) for line in lines if line.startswith("─")]

    assert numbers([started(), *old]) == [1, 2, 3]
    assert numbers(old, turns_before=lambda: 6) == [7, 8, 9]
    assert numbers(old) == []
    assert numbers([e.TurnStarted(turn=4), *old], turns_before=pytest.fail) == [4, 5, 6, 7]


def test_prompts_are_listed_with_the_turn_that_took_them():
    events = [
        *(started(), e.PromptQueued(text="one"), e.TurnStarted(prompt=2)),
        *(e.PromptQueued(text="steer"), e.TurnSteered(prompt=4), e.PromptQueued(text="never")),
        *(e.PromptsCancelled(prompts=(6,), reason=e.WITHDRAWN), DONE),
        *(e.ExternalOpened(), e.ExternalClosed(), e.PromptQueued(text="three")),
        *(e.TurnStarted(prompt=11), e.PromptQueued(text="later")),
    ]
    found = exchanges(stamp("s", seq, timestamp(0), each) for seq, each in enumerate(events, 1))
    assert [(each.turn, each.starts_turn, each.outcome, each.text) for each in found] == [
        (1, True, "completed", "one"),
        (1, False, "completed", "steer"),
        (None, False, "withdrawn", "never"),
        (2, True, "completed", "(in the agent's own interface)"),
        (3, True, "running", "three"),
        (None, False, "queued", "later"),
    ]


@pytest.mark.parametrize(
    ("event", "text"),
    [
        (updated(commits=3), "· Brought in 3 commits of main, by merge."),
        (
            updated(commits=1, conflicts=tuple("abcdefg")),
            "! Brought in 1 commit of main, by merge. The agent is to resolve the conflicts in "
            "a, b, c, d, e and 2 more.",
        ),
        (e.Checked(verdict="passed", command="make", output="ok"), "✓ The check passed: make"),
        (
            e.Checked(verdict="failed", command="make", output="1 failed\n"),
            "✗ The check failed: make\n  1 failed",
        ),
        (e.SessionRestored(name="cart-2", place=PLACE), "· Restored as cart-2."),
        (e.PromptsCancelled(prompts=(2, 3), reason=e.WITHDRAWN), "· Withdrew 2 queued prompts."),
    ],
)
def test_what_happened_to_a_session_is_said_plainly(event, text):
    assert followed(pipe(), [event]) == f"{text}\n"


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
        e.PromptQueued(text="see", attachments=(attachment(HOSTILE, 1),)),
        e.AgentChanged(agent=agent(HOSTILE), previous=HOSTILE),
        e.Checked(verdict="failed", command=HOSTILE, output=HOSTILE),
        updated(commits=1, target=HOSTILE, conflicts=(HOSTILE,)),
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
