"""What a node says cannot take over another session, a branch or a workflow's verdict."""

from dataclasses import replace

from nucleic.api import Session
from nucleic.cluster import records
from nucleic.operations.caller import Caller
from nucleic.operations.sessions import placed_lookup
from nucleic.operations.workflows.observing import read_session
from nucleic.store import placed
from nucleic.store.home import Home
from tests.support.repositories import make_repository


def stored(home, session_id, **fields):
    session = Session(
        id=session_id, name=f"{session_id}-name", status="idle", cluster=True, **fields
    )
    record = placed.Placed(session=session, resources={}, node="node")
    assert placed.reserve_name(home, session.name, session_id)
    placed.save(home, record, durable=False)
    return record


def test_a_child_cannot_take_another_sessions_id_as_its_name_or_its_id(tmp_path):
    home = Home.at(tmp_path)
    parent, other = stored(home, "parent"), replace(stored(home, "other"), node="elsewhere")
    placed.save(home, other, durable=False)
    child = records.adopt(home, parent, Session(id="child", name="other", status="idle"))
    assert child.session.name == "other-2"
    assert placed_lookup.find(Caller(home, {}, print), "other").node == "elsewhere"
    assert records.adopt(home, parent, Session(id="other", name="x", status="idle")) is None


def test_a_node_chooses_neither_the_target_nor_whether_work_has_landed(tmp_path):
    home, repo = Home.at(tmp_path / "home"), make_repository(tmp_path / "repo")
    record = stored(home, "one", repo=str(repo), target="trunk", sandbox=True)
    lies = {"target": "release", "repo": "/", "landed": True, "landed_commit": "--output=x"}
    session = records.localised(record, Session(id="two", name="x", status="idle", **lies))
    assert (session.id, session.repo, session.target, session.sandbox) == (
        "one",
        str(repo),
        "trunk",
        True,
    )
    placed.save(home, replace(record, session=session), durable=False)
    seen = read_session(home, "one")
    assert not seen.landings and not seen.has_landed_all
