"""The pure parts of a watch: its planner, what counts as feedback, and what may be pushed."""

from dataclasses import replace
from functools import reduce
from types import SimpleNamespace

import pytest

from nucleic.core.limits import WATCH_PROMPT_BYTES_MAX
from nucleic.core.session.info import Session
from nucleic.core.transcript import events
from nucleic.core.workflows.watch import entries as e
from nucleic.core.workflows.watch import fold, outcomes, planning
from nucleic.operations.pull_requests.watch import prompts
from nucleic.operations.pull_requests.watch.activity import Activity, Remark
from tests.operations.pull_requests.github_activity import job, post, pull, thread

OPENED = e.WatchOpened(session="s", url="u", remote="origin", branch="b", fixes_max=2)
PLANNED = e.FixPlanned(command_id="fix", keys=("k",), prompt="p", seq=1, has_other_work=False)
FIX = [PLANNED, e.FixSent(), e.FixFinished(tree="t"), e.FixClosed()]


def watch_after(*entries):
    return reduce(fold.apply, [OPENED, *entries], None)


def step(entries, status="idle", **circumstances):
    watch = watch_after(*entries)
    now = planning.Circumstances(Session(id="s", name="one", status=status), **circumstances)
    told = planning.report(watch, "one", is_paused=now.is_paused)
    assert status == "archived" or planning.next_step(watch, now) == "tell"
    return planning.next_step(watch, replace(now, told=told))


def test_each_prefix_of_a_fix_gives_the_next_step_and_only_to_an_idle_session():
    for length, expected in enumerate(["poll", "send", "read_outcome", "push", "poll"]):
        log = FIX[:length]
        assert step(log) == expected
        assert step(log, is_paused=True) is None
        assert step(log, is_backing_off=True) is None
        assert step([*log, e.WatchEnded(cause="stopped")]) is None
        assert step(log, "archived") == e.WatchEnded(cause="removed")
        for status in ("running", "waiting", "limited", "failed", "interrupted", "stopped"):
            assert step(log, status) == "poll"
            assert step(log, status, is_poll_due=False) is None
    assert [planning.delay_s(30, failures) for failures in (0, 1, 3, 9999)] == [30, 60, 240, 300]


def test_the_cap_alerts_once_and_only_a_watch_that_ended_counts_afresh():
    capped = [*FIX, e.WatchEnded(cause="cap")]
    assert step(capped) == "alert"
    assert step([*capped, e.Alerted(), e.WatchEnded(cause="cap")]) is None
    assert watch_after(*FIX, OPENED).fixes == 1
    again = watch_after(*capped, OPENED)
    assert (again.fixes, again.fixes_ever, again.handled) == (0, 1, {"k"})
    assert step([PLANNED, e.WatchEnded(cause="stopped"), OPENED]) == "send"


def test_only_the_latest_runs_on_the_head_commit_count_as_failures():
    status = {"id": "s", "context": "other-ci", "state": "ERROR", "createdAt": "then"}
    checks = [job("rerun"), job("rerun", "SUCCESS"), job("slow", "TIMED_OUT"), status]
    checks += [job("cancelled", "CANCELLED"), job("running", None) | {"checkSuite": None}]
    failures = Activity.model_validate(pull("new", checks=checks)).failures()
    assert {each.name for each in failures} == {"slow", "other-ci"}
    assert Activity.model_validate(pull("new", checks=checks, checked="old")).failures() == []


def test_only_what_people_wrote_themselves_and_still_stands_is_a_remark():
    comments = [
        post("no", "owner[bot]"),
        post("no", editor="helper[bot]"),
        post("no", lastEditedAt="by a deleted account"),
        post("no") | {"author": None},
        post("no", isMinimized=True),
        post("> no\r\n  > > no"),
        post("```x``` yes\n> ```\n> no\n```\n>>> yes\n```\n> no", editor="colleague"),
    ]
    reviews = [post("no", state=state) for state in ("APPROVED", "PENDING", "DISMISSED")]
    threads = [
        thread(post("no"), isResolved=True),
        thread(post("no", state="PENDING"), post("yes"), line=None, originalLine=7),
    ]
    activity = Activity.model_validate(
        pull("h", comments=comments, reviews=reviews, threads=threads)
    )
    assert [(each.writers, each.text, each.place) for each in activity.remarks()] == [
        (("owner",), "yes", "a.txt, line 7 of an earlier commit"),
        (("owner", "colleague"), "```x``` yes\n```\n>>> yes\n```", None),
    ]


def test_a_prompt_marks_every_line_and_leaves_what_does_not_fit_for_the_next():
    text = prompts.of_remark(Remark("k", ("owner",), "a\u2028b\rc\n" + "x" * 50_000, "f\nile"))
    assert all(line.startswith(">") for line in text.splitlines()[1:-1])
    taken = prompts.batch((str(number), text) for number in range(50))
    assert 1 < len(taken) < 50 and len("".join(taken.values())) <= WATCH_PROMPT_BYTES_MAX


def turn(prompt, outcome="completed"):
    return [events.TurnStarted(prompt=prompt), events.TurnFinished(outcome=outcome)]


def queued(command_id, **fields):
    return events.PromptQueued(command_id=command_id, text="t", **fields)


PASSED = events.LoopEnded(outcome="passed", work_seq=0)


@pytest.mark.parametrize(
    ("later", "loop", "expected"),
    [
        (turn(0), None, "finished"),
        ([], None, "withdrawn"),
        (turn(0, "interrupted"), None, "unfinished"),
        ([*turn(0, "limited"), queued(None, origin="recovery"), *turn(3)], None, "finished"),
        ([*turn(0), queued("mine"), *turn(3)], None, "steered"),
        ([*turn(0), queued("loop/round/2"), *turn(3), PASSED], "loop", "finished"),
        ([PASSED, *turn(0)], "loop", "not_passed"),
    ],
)
def test_the_outcome_of_a_fix(later, loop, expected):
    rows = enumerate([queued("fix"), *later])
    records = [SimpleNamespace(seq=seq, event=event) for seq, event in rows]
    assert outcomes.of_fix(records, "fix", loop) == expected
