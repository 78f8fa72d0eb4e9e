import json
import sys
from itertools import pairwise

import pytest

from nucleic.api import NucleicError, chrome_trace, stage_label
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Capabilities
from nucleic.diagnostics.traces import otlp
from nucleic.diagnostics.traces.results import Trace
from nucleic.diagnostics.traces.timeline import Timeline
from nucleic.operations.diagnostics import traces
from nucleic.store.config.user_config import Config, load_config
from nucleic.store.home import Home
from nucleic.store.transcript.writer import TranscriptWriter
from tests.diagnostics.otlp_receiver import otlp_receiver
from tests.support.sample_events import BOOT, rows, started, stored_session
from tests.support.waiting import until

WORKER = e.WorkerStarted(pid=1, start_time=0, boot_id=BOOT, version="0")
OPENING = [
    e.PromptQueued(text="planted"),
    WORKER,
    e.WorktreeReady(admin_dir="/planted"),
    e.Checkpoint(turn=0),
    e.AgentStarted(pid=2, capabilities=Capabilities.model_construct()),
    e.AgentReady(native_id="planted", model="opus"),
    e.TurnStarted(prompt=2),
]
TURN = [
    e.ToolStarted(tool_id="a", tool="Bash", summary="planted", input={}),
    e.ToolStarted(tool_id="b", tool="planted", summary="planted", input={}),
    e.ApprovalRequested(id="s1-1", tool="planted", summary="planted", input={}),
    e.ApprovalResolved(id="s1-1", decision="allow", by="planted"),
    e.ToolFinished(tool_id="a", status="ok", output="planted"),
    e.ToolFinished(tool_id="b", status="failed"),
    e.TextDelta(text="planted"),
    e.TurnFinished(outcome="completed", diagnostics={"planted": 1, "ingest_ms": "planted"}),
    e.Checkpoint(turn=1),
]


def spans_of(*events):
    """The rows are one second apart."""
    first, *rest = rows([started(name="planted"), *events])
    timeline = Timeline(first)
    return [span for row in rest for span in timeline.feed(row)] + timeline.unfinished(100)


def stages(spans):
    return [(span.name, span.duration_us / 1e6) for span in spans if span.is_stage]


def test_stages_account_for_every_second_from_prompt_to_checkpoint():
    spans = spans_of(*OPENING, *TURN)
    assert stages(spans)[-6:] == [
        ("model", 1),
        ("tools", 2),
        ("approval", 1),
        ("tools", 2),
        ("model", 2),
        ("checkpoint", 1),
    ]
    assert sum(seconds for _, seconds in stages(spans)) == len(OPENING + TURN) - 1
    assert {span.turn for span in spans} == {1}


def test_time_with_a_dead_worker_is_not_blamed_on_the_model():
    spans = spans_of(*OPENING, e.TextDelta(text="x"), WORKER)
    assert stages(spans)[-3:-1] == [("model", 1), ("recovery", 1)]


def test_a_turn_under_way_is_measured_up_to_now():
    still_open = [(s.name, s.end_us) for s in spans_of(*OPENING) if s.is_open]
    assert still_open == [("model", 100_000_000), ("turn", 100_000_000)]


def test_an_export_holds_no_content_and_no_slices_that_overlap_on_a_track():
    trace = Trace(session="s1", stages=[], overhead=[], spans=spans_of(*OPENING, *TURN))
    slices = [event for event in chrome_trace(trace)["traceEvents"] if event["ph"] == "X"]
    assert "planted" not in json.dumps([slices, trace.to_dict()])
    assert [each["name"] for each in slices if each["cat"] == "tool"] == ["bash", "other"]
    for a, b in pairwise(sorted(slices, key=lambda each: (each["tid"], each["ts"]))):
        assert a["tid"] != b["tid"] or a["ts"] + a["dur"] <= b["ts"]


def test_an_unknown_stage_shows_its_own_name():
    assert (stage_label("tools"), stage_label("warp")) == ("Running tools", "warp")


def test_a_turn_that_never_was_is_refused(tmp_path):
    with pytest.raises(NucleicError, match="no turn 2"):
        traces.trace(stored_session(tmp_path, *OPENING, *TURN), 2)


def test_each_span_is_sent_once_across_workers_and_without_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "team=planted")
    monkeypatch.setattr(otlp, "FLUSH_S", 60)
    folder = stored_session(tmp_path)
    with otlp_receiver() as receiver:
        for events in (OPENING, TURN, []):
            with TranscriptWriter(folder) as journal:
                journal.record(events)
            export = otlp.Export(folder)
            export.start(Config.model_validate({"otlp": {"endpoint": receiver.endpoint}}))
            export.close()
    spans = receiver.spans
    assert sorted(s.name for s in spans) == sorted(s.name for s in traces.trace(folder, 1).spans)
    assert len({span.span_id for span in spans}) == len(spans) > 4
    assert len({span.trace_id for span in spans}) == 1
    assert b"planted" not in b"".join(receiver.bodies)


def test_the_next_worker_exports_its_spans_without_reading_earlier_turns(tmp_path, monkeypatch):
    monkeypatch.setattr(otlp, "FLUSH_S", 60)
    folder = stored_session(tmp_path, *OPENING, *TURN)
    with otlp_receiver() as receiver:

        def export_all():
            export = otlp.Export(folder)
            export.start(Config.model_validate({"otlp": {"endpoint": receiver.endpoint}}))
            export.close()

        export_all()
        with TranscriptWriter(folder) as journal:
            prompt = journal.state.seq + 1
            journal.record([e.PromptQueued(text="more"), e.TurnStarted(prompt=prompt), *TURN])
        expected = [s for turn in (1, 2) for s in traces.trace(folder, turn).spans]
        with folder.transcript.open("r+b") as file:
            file.write(b"unreadable")
        export_all()
    sent = sorted((span.name, span.duration_ns) for span in receiver.spans)
    assert sent == sorted((span.name, 1000 * span.duration_us) for span in expected)


def test_a_worker_can_leave_while_its_receiver_hangs_and_loses_no_span(tmp_path):
    folder = stored_session(tmp_path, *OPENING, *TURN)
    with otlp_receiver() as receiver:
        receiver.answers.clear()
        export = otlp.Export(folder)
        table = {"endpoint": receiver.endpoint, "timeout_s": 3600}
        export.start(Config.model_validate({"otlp": table}))
        until(lambda: receiver.bodies, "a request")
        export.close()
        assert not (folder.path / "otlp-seq").exists()
    until((folder.path / "otlp-seq").exists, "the late answer to count")


def test_otlp_without_its_sdk_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.http", None)
    otlp.check_installed(Config())
    with pytest.raises(NucleicError, match="SDK is not installed"):
        otlp.check_installed(Config.model_validate({"otlp": {"endpoint": "http://127.0.0.1:1"}}))


@pytest.mark.parametrize(
    "table",
    ['endpoint = "127.0.0.1:4318"', 'endpoint = "http://127.0.0.1:1"\nheaders = { a = "b\\nc" }'],
)
def test_an_unusable_otlp_table_is_refused(tmp_path, table):
    (tmp_path / "config.toml").write_text(f"[otlp]\n{table}")
    with pytest.raises(NucleicError, match=r"'otlp\.\w+' is wrong"):
        load_config(Home.at(tmp_path))
