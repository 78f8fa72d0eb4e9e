from unittest.mock import call, create_autospec

import pytest

from nucleic.api import Client
from nucleic.cli.live.asking import Asking
from tests.cli.screens import approval

QUESTIONS = [
    {"text": "Which?", "choices": ["red", "blue"], "multiple": False},
    {"text": "Where?", "choices": ["here", "there"], "multiple": True},
]


def calls_after(request, *lines):
    client = create_autospec(Client, instance=True)
    asking = Asking(client, request)
    for line in lines:
        if answer := asking.take(line):
            answer()
    return client.mock_calls


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (" Y ", call.approve("s-1")),
        ("no", call.deny("s-1", message=None)),
        ("no, use uv", call.deny("s-1", message="use uv")),
        ("s", call.deny("s-1", stop=True)),
    ],
)
def test_a_typed_line_is_the_decision_that_it_says(line, expected):
    assert calls_after(approval(), line) == [expected]


@pytest.mark.parametrize("line", ["", "yy", "yes but not in src", "you there?", "1"])
def test_anything_unclear_decides_nothing(line):
    assert calls_after(approval(), line) == []


def test_an_unclear_line_is_not_dropped_in_silence():
    asking = Asking(create_autospec(Client, instance=True), approval())
    plain = asking.hint
    asking.take("yes please")
    assert asking.hint == f"Type only: {plain}"


def test_questions_are_answered_together_by_number_or_in_words():
    request = approval(kind="question", questions=QUESTIONS)
    assert calls_after(request, "2") == []
    assert calls_after(request, "2", "1, 2") == [call.answer("s-1", "blue", "here, there")]
    assert calls_after(request, "3", "", "at home") == [call.answer("s-1", "3", "at home")]
