"""What holds for every adapter, on every recording."""

import json
import re
from collections import Counter
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nucleic.adapters.base import ResumeRefused, Unusable
from nucleic.adapters.registry import BUILT_IN
from nucleic.core.transcript.events import AgentReady, Raw, TurnFinished, TurnStarted
from nucleic.core.version import VERSION
from tests.recording import fixture

every_fixture = pytest.mark.parametrize("folder", fixture.folders(), ids=fixture.name_of)
every_agent = pytest.mark.parametrize("agent", BUILT_IN)
rows_of = cache(fixture.read_rows)


def played(folder, *split):
    return fixture.play(fixture.agent_of(folder), rows_of(folder), *split)


@every_agent
def test_every_adapter_has_recordings(agent):
    assert fixture.folders(agent)


@every_fixture
def test_a_recording_gives_its_normalized_reports(folder):
    expected = json.loads((folder / "normalized.json").read_bytes())
    assert [fixture.described(report) for report in played(folder).reports] == expected


@every_fixture
def test_a_recording_gets_its_recorded_replies(folder):
    written = [json.loads(line) for line in played(folder).to_agent.splitlines()]
    recorded = [row["in"] for row in rows_of(folder) if "in" in row]
    for message in recorded:
        if message.get("method") == "initialize" and "protocolVersion" in message["params"]:
            message["params"]["clientInfo"]["version"] = VERSION  # ACP agents are told our version.
    assert written == recorded


@every_fixture
def test_nothing_in_a_recording_is_unknown(folder):
    assert [report.shape for report in played(folder).reports if isinstance(report, Raw)] == []


@every_fixture
def test_an_agent_is_ready_once_and_each_turn_ends_once(folder):
    kinds = Counter(map(type, played(folder).reports))
    prompts = sum(row.get("call") == "prompt" for row in rows_of(folder))
    if kinds[AgentReady]:
        assert kinds[AgentReady] == 1
        assert kinds[TurnFinished] + kinds[Unusable] == prompts + kinds[TurnStarted]
    else:
        assert kinds[ResumeRefused] + kinds[Unusable] == 1


@every_fixture
def test_a_recording_holds_no_real_path_or_id(folder):
    text = (folder / "native.ndjson").read_text(encoding="utf-8")
    assert re.findall(r'["\s](?:/tmp|/home|/Users|/private)/[^"\s]+', text) == []
    assert re.findall(r"(?!0{8})[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", text) == []


@every_fixture
def test_a_recording_gives_the_same_output_byte_by_byte(folder):
    def bytewise(data):
        return (data[at : at + 1] for at in range(len(data)))

    assert played(folder, bytewise) == played(folder)


@every_agent
@settings(max_examples=50, deadline=None)
@given(data=st.data(), sizes=st.lists(st.integers(1, 3000), min_size=1, max_size=8))
def test_the_output_is_the_same_however_the_bytes_are_split(agent, data, sizes):
    def chunks(stream):
        while stream:
            for size in sizes:
                yield stream[:size]
                stream = stream[size:]

    folder = data.draw(st.sampled_from(fixture.folders(agent)))
    assert played(folder, chunks) == played(folder)
