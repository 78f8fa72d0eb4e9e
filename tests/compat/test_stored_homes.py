"""What each release stored opens, whole, in this version."""

import json
from pathlib import Path

import pytest

from nucleic.api import NucleicError, events
from nucleic.core.version import VERSION
from nucleic.sync import Remotes
from tests.compat.stored_home import HOMES, machine_at, printed, root_of, unpack
from tests.support.remote import until_gateway
from tests.support.repositories import git
from tests.support.workflows import ended, subjects

RELEASES = sorted(folder.name for folder in HOMES.iterdir())
CACHES = ("sessions/*/state.json", "sessions/*/footprint.json", "metrics/session-*.json")


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def stored(release):
    if Path("/tmp").is_symlink():
        pytest.skip("The stored paths are under /tmp, which is a link here.")
    with machine_at(root_of(release)) as machine:
        unpack(release, machine)
        yield machine


def known_part(now, then):
    """`now`, without the keys and the metrics that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        if "metrics" in then:
            named = {metric["name"]: metric for metric in now["metrics"]}
            now = now | {"metrics": [named.get(metric["name"]) for metric in then["metrics"]]}
        return {key: known_part(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_part, now, then))
    return now


def transcripts(machine):
    return {path: path.read_bytes() for path in machine.home.glob("sessions/*/transcript.ndjson")}


def test_this_version_has_a_stored_home():
    assert VERSION in RELEASES, "Run: make stored-home"


@pytest.mark.parametrize("deleted", [(), CACHES], ids=["as stored", "without caches"])
def test_it_reads_as_it_did(release, stored, deleted):
    expected = json.loads((HOMES / release / "expected.json").read_bytes())
    before = transcripts(stored)
    for path in (path for pattern in deleted for path in stored.home.glob(pattern)):
        path.unlink()
    for command, then in expected["commands"].items():
        assert known_part(printed(stored, command), then) == then, command
    hosts = [host.to_dict() for host in Remotes(env=stored.env).hosts()]
    assert known_part(hosts, expected["hosts"]) == expected["hosts"]
    refs = git(stored.repo, "for-each-ref", "--format=%(refname) %(objectname)").split("\n")
    assert set(expected["refs"]) <= set(refs)
    for session in stored.client.sessions(archived=True):
        assert all(type(r.event) is not events.Event for r in stored.client.events(session.id))
    assert transcripts(stored) == before


def test_an_old_snapshot_lists_what_its_transcript_would(stored):
    """A field that is added later must not show its default where the transcript knows better."""
    cached = stored.client.sessions(archived=True)
    for path in stored.home.glob(CACHES[0]):
        path.unlink()
    assert stored.client.sessions(archived=True) == cached


@pytest.mark.long
def test_its_sessions_go_on(stored):
    client, before = stored.client, transcripts(stored)
    idle, stopped, archived = map(client.session, ("idle", "stopped", "archived"))
    assert git(stored.repo, "show", f"{archived.rescue_ref}:unlanded.txt") == "rescued"
    assert [each.faithful for each in client.export_capture("idle", stored.root / "out")] == [True]

    client.start_service()
    until_gateway(stored)
    with Remotes(env=stored.env).connect("itself") as remote:
        remote.resume("stopped")
    stored.settle(stopped)
    assert Path(stopped.worktree, "queued.txt").read_text() == "delivered\n"

    client.undo_rewind("idle")
    assert Path(idle.worktree, "notes.txt").read_text() == "second\n"
    assert "WRITE: notes.txt first" in stored.ask(idle, "RUN: make lint\nRECALL:")
    assert stored.events(idle, "approval_resolved")[-1]["by"].startswith("rule:")
    assert [(each.outcome, each.checked) for each in client.merge("idle")] == [("landed", True)]
    assert client.remove("landed", only_landed=True).unlanded is False
    assert all(path.read_bytes().startswith(rows) for path, rows in before.items())


@pytest.mark.long
@pytest.mark.parametrize("release", RELEASES[RELEASES.index("0.3.0") :])
def test_its_workflow_goes_on(stored):
    client = stored.client
    client.start_service()
    client.send("day-second", "WRITE: fixed.txt yes")
    stored.settle(client.session("day-second"))
    workflow = ended(stored, client.resume_workflow("day"))
    assert len(subjects(stored, workflow)) == 2
    assert git(stored.repo, "show", f"{workflow.branch}:second.txt") == "2"


def test_a_newer_format_is_refused_by_name_and_left_alone(stored):
    client, remotes = stored.client, Remotes(env=stored.env, on_notice=stored.notices.append)
    patterns = ("sessions/*/transcript.ndjson", "ledger/*/*.ndjson", "sync/*/*.json", "rules.toml")
    idle, newer = client.resolve("idle"), {}
    for path in (path for pattern in patterns for path in stored.home.glob(pattern)):
        text = path.read_text().replace('"format":1', '"format":9')
        newer[path] = text.replace("format = 1", "format = 9\nnew_key = true")
        path.write_text(newer[path])
    for path in stored.home.glob(CACHES[0]):
        path.unlink()
    for refused in (
        lambda: client.session_at(idle),
        lambda: list(client.events(idle)),
        lambda: list(client.audit_export()),
        lambda: client.add_rule("deny", "rm *", everywhere=True),
        lambda: remotes.connect("itself"),
    ):
        with pytest.raises(NucleicError, match=r"(newer|later) version of Nucleic"):
            refused()
    assert {(each.health, each.fix) for each in client.sessions()} == {
        ("damaged", "upgrade Nucleic")
    }
    assert remotes.devices() == []
    assert "later version" in stored.notices[-1]
    assert {path: path.read_text() for path in newer} == newer
