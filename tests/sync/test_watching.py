"""A device's feed of a host's sessions."""

import pytest

from nucleic.api import NucleicError
from nucleic.sync.device.connection import Connection
from tests.support.checked_feeds import CheckedWatcher
from tests.support.remote import Laptop, Tap, listening, until_gateway
from tests.support.waiting import until


@pytest.fixture
def tap(nucleic, closing):
    tap = Tap(listening(nucleic))
    closing.callback(tap.close)
    return tap


@pytest.fixture
def laptop(nucleic, tap, closing):
    return Laptop(nucleic, closing)


@pytest.fixture
def remote(laptop, tap):
    return laptop.pair("view", address=tap.url)


def stopped(host):
    return host.client.kill(host.settle(host.run("SAY: hello")).id)


@pytest.mark.long
def test_after_a_broken_link_only_what_changed_is_reported(nucleic, tap, remote, closing):
    host = nucleic
    kept, removed = stopped(host), stopped(host)
    watched = CheckedWatcher(closing.enter_context(remote.watch()))
    assert watched.first.sessions == remote.sessions()
    assert watched.sessions.keys() == {kept.id, removed.id}

    lost = []
    tap.down = lambda frame: lost.append(frame) or []
    watched.poll()  # This leaves a request open, whose answer is then lost.
    host.cli("rm", removed.id)
    until(lambda: lost)
    tap.cut()
    tap.down = lambda frame: [frame]
    watched.until(lambda: removed.id not in watched.sessions)

    gateway = until_gateway(host)
    host.signal(gateway.pid)
    new = host.run("SAY: hello")
    watched.until_has(new, status="idle")
    watched.until_equal_to(remote)
    assert kept.id not in {each.id for batch in watched.batches for each in batch.sessions}


def test_a_host_out_of_reach_is_reported_and_the_feed_goes_on(
    nucleic, tap, laptop, remote, closing
):
    watched = CheckedWatcher(closing.enter_context(laptop.connect(patience_s=0.2).watch()))

    def refuse(_frame):
        tap.cut()
        return []

    tap.up = refuse
    tap.cut()
    with pytest.raises(NucleicError) as raised:
        watched.until(lambda: False)
    assert raised.value.code == "host_unreachable"

    session = stopped(nucleic)
    tap.up = lambda frame: [frame]
    assert [each.id for each in next(iter(watched.watcher)).sessions] == [session.id]


def test_a_host_that_has_no_feed_is_asked_for_its_listing(nucleic, remote, closing, monkeypatch):
    asked, start = [], Connection.start

    def as_if_unknown(connection, op, *args):
        """An older host refuses `watch` as it does any other name that it does not know."""
        asked.append(op)
        return start(connection, op.replace("watch", "unknown"), *args)

    monkeypatch.setattr(Connection, "start", as_if_unknown)
    watched = CheckedWatcher(closing.enter_context(remote.watch()))
    session = nucleic.run("SAY: hello")
    watched.until_has(session, status="idle")
    nucleic.cli("rm", session.id)
    watched.until(lambda: not watched.sessions)
    assert asked[0] == "watch" and set(asked[1:]) == {"sessions"}
