"""What the page asks of a host that no other device does."""

import json
import shutil
from unittest import mock

import pytest

from nucleic.api import NucleicError
from nucleic.store import known_repositories
from nucleic.sync import Remotes
from nucleic.sync.pairing import codes
from nucleic.sync.transport.limits import PAGE_BYTES_MAX
from tests.support.remote import Laptop, listening
from tests.support.repositories import make_repository
from tests.sync.independent_device import OtherDevice, new_keys


@pytest.fixture
def stored(nucleic, closing):
    url = listening(nucleic)
    with Remotes(env=nucleic.env).invite("view") as invitation:
        device = OtherDevice(url, new_keys(), secret=codes.parse(invitation.code).secret)
        closing.callback(device.close)
        device.hello()

    def ask(session, **place):
        lines, is_full = device.call("stored", session=session.id, **place)["result"]
        return list(map(json.loads, lines)), is_full

    return ask


def test_stored_gives_a_window_and_joins_its_deltas(nucleic, stored):
    nucleic.settle(session := nucleic.run("SAY: one\nSTREAM: 50"))
    rows = nucleic.events(session)
    assert stored(session, after=2, until=7) == (rows[2:7], False)
    assert stored(session, after=7, until=7) == stored(session, after=7, until=2) == ([], False)
    assert stored(session, after=0, until=10**9)[0][: len(rows)] == rows
    run = [row for row in rows if row["kind"] == "text_delta"][-20:-10]
    [joined], _ = stored(session, after=run[0]["seq"] - 1, until=run[-1]["seq"], coalesced=True)
    assert joined == run[-1] | {"text": "".join(row["text"] for row in run)}


def test_a_large_event_comes_whole_and_only_a_window_that_was_cut_is_full(nucleic, stored):
    prompt = f"SAY: hello\n{'x' * (PAGE_BYTES_MAX + 1)}"
    nucleic.settle(session := nucleic.run(prompt))
    assert any((nucleic.folder(session) / "blobs").iterdir())
    [row], is_full = stored(session, after=1, until=5)
    assert (row["text"], "blob" in row, is_full) == (prompt, False, True)
    assert stored(session, after=1, until=2) == ([row], False)


def test_repositories_are_those_of_all_sessions_that_still_exist_latest_first(nucleic):
    client, others = nucleic.client, [make_repository(nucleic.root / name) for name in "abc"]
    assert client.repositories() == []
    sessions = [nucleic.settle(nucleic.run("SAY: hi", repo=repo)) for repo in others]

    def names():
        return [each.name for each in client.repositories()]

    assert names() == ["c", "b", "a"]
    client.remove(sessions[0].id)
    assert names() == ["a", "c", "b"]
    client.remove(sessions[1].id)
    shutil.rmtree(others[0])
    assert names() == ["b", "c"]
    (nucleic.home / "repositories" / "archived.json").write_text("[damaged")
    [latest, _] = client.repositories()
    assert (latest.path, latest.last_used_at) == (
        str(others[1]),
        nucleic.show(sessions[1]).updated_at,
    )


def test_an_archived_session_is_read_only_once(nucleic):
    nucleic.client.remove(nucleic.settle(nucleic.run("SAY: hi")).id)
    with mock.patch.object(known_repositories, "_CLOCK_SLACK_S", 0):
        first = nucleic.client.repositories()
    with mock.patch.object(known_repositories, "_use_by", side_effect=AssertionError):
        assert nucleic.client.repositories() == first != []


def test_agents_say_which_is_installed_and_which_run_would_choose(nucleic):
    (nucleic.root / "bin" / "claude").unlink()
    agents = {each.name: each for each in nucleic.client.agents()}
    assert [name for name, each in agents.items() if each.installed] == ["codex"]
    assert [name for name, each in agents.items() if each.default] == ["codex"]
    assert (agents["codex"].fix, agents["codex"].plan_mode) == (None, True)
    assert agents["claude"].fix == "npm install -g @anthropic-ai/claude-code"
    nucleic.configure('default_agent = "toy"\n[agents.toy]\nprotocol = "acp"\ncommand = ["toy"]')
    [default] = [each for each in nucleic.client.agents() if each.default]
    assert (default.name, default.installed) == ("toy", False)


def test_both_lists_need_the_scope_control(nucleic, closing):
    listening(nucleic)
    remote = Laptop(nucleic, closing).pair("approve")
    for call in (remote.repositories, remote.agents):
        with pytest.raises(NucleicError, match="needs control"):
            call()
