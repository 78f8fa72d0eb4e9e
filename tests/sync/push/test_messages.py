"""States that are too brief, or too hard to reach, for a test with real sessions."""

import json
from dataclasses import replace
from types import SimpleNamespace

from nucleic.core.session.state import Pending, State
from nucleic.sync.push.messages import Mark, News, Push, merged, news_of

SETUP = SimpleNamespace(workflow=None, parent=None, shared_budgets=())
IDLE = State(id="s", seq=9, created_at="", updated_at="", setup=SETUP, boot_id="")


def test_a_request_that_a_rule_is_about_to_answer_is_no_news():
    automatic = Pending("s-1", 7, "tool", (), 0, False, automatic=True)
    asked = replace(automatic, id="s-2", seq=8, automatic=False)
    news, _ = news_of(replace(IDLE, pending=(automatic, asked)), Mark(), is_paused=False)
    assert news == [News("waiting", "s", "s-2")]


def test_each_pause_on_a_full_disk_is_pushed_once():
    mark, kinds = Mark(), []
    for is_paused in (True, True, False, True):
        news, mark = news_of(IDLE, mark, is_paused=is_paused)
        kinds.append(merged("h", news).kind if news else None)
    assert kinds == ["failed", None, None, "failed"]


def test_a_merged_push_has_the_most_urgent_kind_and_ids_only_for_one_session():
    about_one = [News("disk_full", "s"), News("waiting", "s", "s-1"), News("waiting", "s", "s-2")]
    expected = Push(kind="approval", host="h", session="s", approval="s-1", count=3)
    assert merged("h", about_one) == expected
    assert merged("h", [News("finished", "t"), *about_one]) == Push(
        kind="approval", host="h", count=4
    )


def test_the_longest_push_has_the_size_of_the_shortest():
    ids = {"host": "h" * 12, "session": "s" * 10, "approval": f"{'s' * 10}-{2**63}"}
    longest = Push(kind="approval", count=2**63, **ids).plaintext
    assert len(longest) == len(Push(kind="test", host="").plaintext)
    assert json.loads(longest).items() >= ids.items()
