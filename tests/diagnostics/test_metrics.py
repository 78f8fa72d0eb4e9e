"""Metrics from stored transcripts."""

import json
import shutil
from pathlib import Path
from unittest import mock

import pytest
from prometheus_client.parser import text_string_to_metric_families

from nucleic.api import Client, Drift, NucleicError
from nucleic.cli.views.metrics import prometheus
from nucleic.core.transcript import events as e
from nucleic.core.transcript import records
from nucleic.diagnostics.metrics import stored_counts
from nucleic.diagnostics.metrics.counting import SHAPES_MAX
from nucleic.operations.diagnostics import metrics
from nucleic.store.home import Home
from nucleic.store.transcript.loading import load
from tests.support.sample_events import BOOT, stored_session

WORKER = e.WorkerStarted(pid=1, start_time=0, boot_id=BOOT, version="0")


class Killed(BaseException):
    pass


def raw(shape):
    return e.Raw(shape=shape, text="secret line")


def asked(id, **fields):
    return e.ApprovalRequested(id=id, tool="Bash", summary="secret", input={}, **fields)


def append(folder, *timed):
    """Each is (seconds, event). The clock starts after the session's first row."""
    seq = folder.transcript.read_bytes().count(b"\n") + 1
    with folder.transcript.open("ab") as file:
        for number, (seconds, event) in enumerate(timed, seq):
            time = records.timestamp(4e9 + seconds)
            file.write(records.stamp(folder.id, number, time, event).line + b"\n")


def measure(root):
    return Client(root, env={}).metrics()


def unknown(root):
    return measure(root).total("unknown_events_total", backend="claude")


def test_prometheus_reads_the_counts_durations_and_spending(tmp_path):
    folder = stored_session(tmp_path, WORKER, WORKER, e.WorkerLeft(reason="sleep"), WORKER)
    append(folder, (0, e.TurnStarted()), (1, asked("a")), (1, asked("b", automatic=True)))
    measure(tmp_path)  # What is open now must be remembered.
    append(
        folder,
        (1, e.ApprovalResolved(id="b", decision="allow", by="policy")),
        (8, e.ApprovalResolved(id="a", decision="deny", by="secret")),
        (9, asked("c")),
        (9, e.ApprovalResolved(id="c", decision="abandoned", by="nucleic")),
        (9, e.Usage(tokens_in=7, tokens_out=3)),
        *((9, raw(shape)) for shape in ("novel", "malformed", "overlong", "not_an_object")),
        (9, e.Notice(code="request_declined", text="secret")),
        (60, e.TurnFinished(outcome="completed")),
        (61, e.AgentExited(crashed=True)),
        (62, e.Landed(target="secret", commit="c", strategy="squash", duration_ms=2500)),
        (63, e.Landed(target="secret", commit="c", strategy="squash")),
        (64, e.Event(kind="secret")),
    )
    found = measure(tmp_path)
    text = prometheus(found)
    parsed = {
        " ".join((sample.name.removeprefix("nucleic_"), *sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    expected = {
        "events_total raw": 4,
        "events_total other": 1,
        "unknown_events_total claude": 1,
        "adapter_errors_total claude malformed": 1,
        "adapter_errors_total claude unreadable": 2,
        "adapter_errors_total claude declined": 1,
        "approvals_total abandoned": 1,
        "process_restarts_total worker": 1,
        "process_restarts_total agent": 1,
        "approval_latency_seconds_sum person": 7,
        "approval_latency_seconds_count person": 1,
        "approval_latency_seconds_bucket policy 0.1": 1,
        "turn_duration_seconds_bucket completed 15": 0,
        "turn_duration_seconds_bucket completed 60": 1,
        "turn_duration_seconds_bucket completed +Inf": 1,
        "merge_duration_seconds_sum squash": 2.5,
        "merge_duration_seconds_count squash": 1,
        "transcript_bytes": folder.transcript.stat().st_size,
        "session_tokens_in s1 claude": 7,
        "session_turns s1 claude": 1,
        "sync_frames_total": 0,
    }
    assert {name: parsed.get(name) for name in expected} == expected
    assert "session_cost_usd s1 claude" not in parsed
    kept = "".join(file.read_text() for file in (tmp_path / "metrics").iterdir())
    for word in ("secret", "puppet", "task", "/repo"):
        assert word not in text + json.dumps(found.to_dict()) + kept


def test_a_second_call_reads_only_new_rows(tmp_path):
    folder, home = stored_session(tmp_path, *[raw("novel")] * 50), Home.at(tmp_path)
    measure(tmp_path)
    append(folder, (0, raw("novel")))
    with mock.patch.object(records, "decode", wraps=records.decode) as decode:
        counts, *_ = stored_counts.collect(home, lambda spec: "claude")
    assert (decode.call_count, counts["events_total raw"]) == (1, 51)


def test_an_archived_session_is_not_read_again_until_its_transcript_changes(tmp_path):
    ending = (e.SessionStopped(), e.SessionArchived())
    folder = stored_session(tmp_path, e.Usage(tokens_in=7, tokens_out=3), *ending)
    metrics.count_archived(Home.at(tmp_path), folder)
    with mock.patch.object(records, "decode", wraps=records.decode) as decode:
        found = measure(tmp_path)
    assert (decode.call_count, found.sessions[0].tokens_in) == (0, 7)
    assert found.total("sessions", status="archived") == found.total("sessions") == 1
    assert found.total("transcript_bytes") == folder.transcript.stat().st_size
    restored = e.SessionRestored(name="back", place=load(folder).state.setup.place)
    append(folder, (0, restored), (1, e.Usage(tokens_in=1, tokens_out=1)))
    found = measure(tmp_path)
    assert (found.sessions[0].tokens_in, found.total("sessions", status="archived")) == (8, 0)


def test_the_archive_is_added_up_once_and_again_when_part_of_it_changes(tmp_path):
    def archived(id):
        ending = (raw("novel"), e.SessionStopped(), e.SessionArchived())
        return stored_session(tmp_path, *ending, session_id=id, name=id)

    first, _ = archived("s1"), archived("s2")
    expected = measure(tmp_path)
    with mock.patch.object(stored_counts, "_read") as read_page:
        assert measure(tmp_path) == expected
    read_page.assert_not_called()
    third = archived("s3")
    assert unknown(tmp_path) == 3
    append(first, (0, raw("novel")))
    assert unknown(tmp_path) == 4
    (tmp_path / "metrics/archived.json").write_text("{")
    assert unknown(tmp_path) == 4
    with metrics.keeping_counts(Home.at(tmp_path), third):
        shutil.rmtree(third.path)
    assert not any('"s3"' in file.read_text() for file in (tmp_path / "metrics").iterdir())
    assert unknown(tmp_path) == 4
    assert sorted(each.id for each in measure(tmp_path).sessions) == ["s1", "s2"]


def test_counts_hold_through_damage_and_a_restored_copy(tmp_path):
    folder = stored_session(tmp_path, raw("novel"))
    copy = folder.transcript.read_bytes()
    append(folder, (0, raw("novel")), (0, raw("novel")))
    assert unknown(tmp_path) == 3
    folder.transcript.write_bytes(b"junk\n" + copy)
    assert unknown(tmp_path) == 3
    folder.transcript.write_bytes(copy)
    assert unknown(tmp_path) == 3
    append(folder, (1, raw("novel")))
    assert unknown(tmp_path) == 4
    shutil.rmtree(folder.path)
    assert unknown(tmp_path) == 4
    stored_session(tmp_path, raw("novel"))
    assert unknown(tmp_path) == 5


@pytest.mark.parametrize(
    "step",
    [
        (stored_counts, "_save"),
        (shutil, "rmtree"),
        (stored_counts, "_save_retired"),
        (Path, "unlink"),
    ],
    ids=lambda step: step[1],
)
def test_a_purge_that_is_cut_off_at_any_step_counts_each_row_once(tmp_path, step):
    folder = stored_session(tmp_path, raw("novel"), raw("novel"))

    def purge():
        with metrics.keeping_counts(Home.at(tmp_path), folder):
            shutil.rmtree(folder.path)

    with mock.patch.object(*step, side_effect=Killed), pytest.raises(Killed):
        purge()
    assert unknown(tmp_path) == 2
    if folder.path.exists():
        purge()
    assert [unknown(tmp_path), unknown(tmp_path)] == [2, 2]
    assert not list((tmp_path / "metrics").glob("session-*"))


def test_a_broken_page_is_recounted_and_a_broken_total_is_an_error(tmp_path):
    stored_session(tmp_path, raw("novel"))
    measure(tmp_path)
    (tmp_path / "metrics/session-s1.json").write_text('{"tally": 1}')
    assert unknown(tmp_path) == 1
    (tmp_path / "metrics/retired.json").write_text("{")
    with pytest.raises(NucleicError, match="purged sessions"):
        measure(tmp_path)


def test_only_plain_names_of_shapes_and_versions_are_shown(tmp_path):
    unsafe = ("my secret", "src/a.py", "/etc/passwd", "ghp_a1b2", "x" * 49, "a\n", "é", "")
    stored_session(
        tmp_path,
        e.AgentReady(native_id="n", version="1.2.3"),
        raw("item/started:newThing"),
        e.AgentReady(native_id="n", version="1.2 in /home/me"),
        *map(raw, unsafe),
    )
    stored_session(tmp_path, raw("novel"), e.SessionArchived(), session_id="s2")
    assert measure(tmp_path).drift == [
        Drift("claude", "other", "other", len(unsafe)),
        Drift("claude", "1.2.3", "item/started:newThing", 1),
    ]


def test_a_flood_of_shapes_is_lumped_together(tmp_path):
    for name in "ab":
        stored_session(tmp_path, *(raw(name * n) for n in range(1, 41)), session_id=name)
    drift = measure(tmp_path).drift
    assert len(drift) <= SHAPES_MAX + 1
    assert sum(each.count for each in drift) == 80


def test_a_home_that_does_not_exist_is_not_made(tmp_path):
    assert measure(tmp_path / "none").total("events_total") == 0
    assert not (tmp_path / "none").exists()
