"""Recordings of the real agents, replayed through the production worker, host and adapter."""

import json
from pathlib import Path

import pytest

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"


def replay(nucleic, agent, scenario):
    [folder] = FIXTURES.glob(f"{agent}/*/{scenario}")
    rows = [json.loads(line) for line in (folder / "native.ndjson").read_text().splitlines()]
    prompt = next(row["text"] for row in rows if row.get("call") == "prompt")
    client = nucleic.client_with(NUCLEIC_FAKE_FIXTURE=str(folder))
    recorded = json.loads((folder / "normalized.json").read_text())
    return client.run(prompt, agent=agent, repo=nucleic.repo), recorded


@pytest.mark.parametrize("answer", ["as recorded", "wrong"])
def test_the_recorded_answer_is_taken_and_any_other_is_not(nucleic, agent, answer):
    nucleic.configure("[recovery]\nmax_restarts = 0")
    nucleic.client.add_rule("ask", "*", everywhere=True)
    session, recorded = replay(nucleic, agent, "allow")
    if answer == "wrong":
        nucleic.client.deny(nucleic.approval(session).id)
        assert "wrong reply" in nucleic.settle(session, "failed").reason
        return
    for _ in range(sum(report.get("report") == "Asked" for report in recorded)):
        nucleic.client.approve(nucleic.approval(session).id)
    nucleic.settle(session)
    shown = {"text_delta", "message", "tool_started", "tool_finished", "usage", "raw", "notice"}
    kinds = [row["kind"] for row in nucleic.events(session) if row["kind"] in shown]
    assert kinds == [report["kind"] for report in recorded if report.get("kind") in shown]
