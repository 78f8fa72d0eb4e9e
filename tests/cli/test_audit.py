import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest

from nucleic.approvals.ledger.recovery import catch_up
from nucleic.cli.main import run
from nucleic.processes.tree import MARKER
from nucleic.store.runtime import agent_marker
from tests.support.stored_decisions import Stored, ledger_rows

DAYS = ["2020-03-01", "2020-03-02", "2020-03-03"]


@pytest.fixture
def sessions(tmp_path, monkeypatch):
    monkeypatch.setenv("NUCLEIC_HOME", str(tmp_path))
    one, two = Stored(tmp_path, "s1", "one"), Stored(tmp_path, "s2", "two")
    one.decide(DAYS[0])
    one.decide(DAYS[0], decision="abandoned", by="it was killed")
    two.decide(DAYS[0], decision="deny", by="rule:r1")
    two.decide(DAYS[1], by="mode:auto")
    one.decide(DAYS[2])
    return one, two


@pytest.fixture
def audit(sessions, capfd):
    def call(*arguments, code=0):
        assert run(["audit", *arguments]) == code
        out, err = capfd.readouterr()
        text = err if code else out
        return json.loads(text) if "--json" in arguments else text

    return call


def test_the_summary_counts_each_day_and_names_the_zone(audit):
    days = audit("summary", "--json")
    assert [day["day"] for day in days] == DAYS
    assert days[0] == {
        "day": DAYS[0],
        "decisions": 3,
        "sessions": 2,
        "allowed": 1,
        "denied": 1,
        "abandoned": 1,
        "by": {"user": 1, "rule": 1},
        "risks": {"execute": 3},
        "median_wait_ms": 1500,
    }
    head, first, *_ = audit("summary").splitlines()
    assert head.startswith("DAY (UTC)")
    assert first.split() == [DAYS[0], "2", "1", "1", "1", "1", "0", "1", "1.5s"]


def test_filters_include_both_ends_and_find_a_removed_session_by_id(audit, sessions):
    def days(*filters):
        return [row["time"][:10] for row in json.loads(audit("export", *filters))]

    catch_up(sessions[1].home, sessions[1].folder)
    shutil.rmtree(sessions[1].folder.path)
    assert days("--session", "s2") == DAYS[:2]
    assert days("--since", DAYS[1], "--until", DAYS[2]) == DAYS[1:]
    assert days("--session", "one", "--since", DAYS[1]) == DAYS[2:]
    assert days("--until", "2019-01-01") == []
    assert "give its id" in audit("export", "--session", "two", code=1)


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "234e56"])
def test_csv_has_no_cell_that_a_spreadsheet_would_evaluate(audit, tmp_path, cell):
    audit("summary")
    file = tmp_path / "ledger" / DAYS[2] / "s1.ndjson"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"tool": cell, "by": "a;=1\n=2"}))
    file.write_text(file.read_text() + "\n")
    *_, last = rows = list(csv.DictReader(io.StringIO(audit("export", "--format", "csv"))))
    assert len(rows) == 5
    assert (last["tool"], last["by"], last["latency_ms"]) == (f"'{cell}", "a?=1?=2", "1500")


def test_a_purge_says_what_it_removed(audit, tmp_path):
    said = audit("purge", "--before", DAYS[2])
    assert said == "Removed 4 rows of 2 sessions, from 2020-03-01 to 2020-03-02 (UTC).\n"
    assert len(ledger_rows(tmp_path)) == 1
    assert "Removed nothing" in audit("purge", "--before", DAYS[2])
    removed = audit("purge", "--before", "2020-04-01", "--json")
    assert removed == {"before": "2020-04-01", "rows": 1, "sessions": 1, "days": DAYS[2:]}


def test_a_purge_that_was_cut_off_shows_none_of_its_rows(audit, tmp_path, monkeypatch):
    def interrupted(_path):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", interrupted)
        audit("purge", "--before", DAYS[2], code=130)
    assert len(ledger_rows(tmp_path)) == 5
    assert len(audit("export", "--json")) == 1


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["purge", "--before", "03/04/2020"], "ambiguous"),
        (["purge", "--before", "2020-02-30"], "no such day"),
        (["purge", "--before", "2020-03-02T10:00"], "whole day"),
        (["purge", "--before", "yesterday"], "YYYY-MM-DD"),
        (["purge", "--before", ""], "YYYY-MM-DD"),
        (["purge", "--before", "2920-03-02"], "in the future"),
        (["purge"], "--before"),
        (["export", "--since", DAYS[1], "--until", DAYS[0]], "is after"),
        (["export", "--format", "csv"], "not both"),
    ],
)
def test_a_bad_date_or_option_is_explained_and_removes_nothing(audit, arguments, told):
    assert told in audit(*arguments, "--json", code=2)["error"]["message"]
    assert len(audit("export", "--json")) == 5


@pytest.mark.parametrize("newer", [False, True])
def test_a_row_that_cannot_be_read_is_never_dropped_in_silence(audit, tmp_path, newer):
    audit("summary")
    file = tmp_path / "ledger" / DAYS[2] / "s1.ndjson"
    file.write_text(file.read_text().replace('"format":1', '"format":2' if newer else "?"))
    assert f"Line 1 of {file}" in audit("summary", code=1)
    assert len(audit("export", "--partial", "--json")) == 4


def test_an_agent_can_neither_read_nor_purge_it(audit, sessions, tmp_path, monkeypatch):
    audit("summary")
    monkeypatch.setenv(MARKER, agent_marker(sessions[0].home, "s1"))
    for arguments in (["summary"], ["export"], ["purge", "--before", DAYS[2]]):
        assert audit(*arguments, "--json", code=5)["error"]["code"] == "inside_agent"
    assert len(ledger_rows(tmp_path)) == 5


def test_the_manual_has_every_field_of_a_row(audit):
    manual = (Path(__file__).parents[2] / "docs/reference/audit.md").read_text()
    table = manual.partition("| field |")[2].partition("\n\n")[0]
    assert re.findall(r"^\| `(\w+)`", table, re.MULTILINE) == list(audit("export", "--json")[0])
