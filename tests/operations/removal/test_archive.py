"""The index of archived sessions spares reading them, and never hides a session that is not."""

import shutil

import pytest

from nucleic.api import NucleicError
from nucleic.store.home import Home
from tests.support.waiting import until


def listed(nucleic, **options):
    return [session.name for session in nucleic.client.sessions(**options)]


def test_an_archived_session_is_passed_over_but_found_whatever_becomes_of_the_index(nucleic):
    client, home = nucleic.client, Home.at(nucleic.home)
    old = nucleic.settle(nucleic.run("SAY: hi", name="task"))
    assert client.resolve("task") == old.id
    client.remove("task")
    assert home.current_folders() == []
    new = nucleic.settle(nucleic.run("SAY: hi", name="task-two"))

    for spoil in (
        lambda: None,
        lambda: (home.archived / old.id).write_bytes(b""),  # As a power cut may leave it.
        lambda: shutil.rmtree(home.archived),
    ):
        spoil()
        assert listed(nucleic) == ["task-two"]
        assert listed(nucleic, archived=True) == ["task-two", "task"]
        assert listed(nucleic, status="archived") == ["task"]
        assert client.resolve("task", prefix=True) == old.id
        assert client.resolve(old.id[:-1], prefix=True) == old.id
        assert client.resolve("tas", prefix=True) == new.id

    client.restart_service()
    until(lambda: home.current_folders() == [home.session(new.id)], "the index to be fixed")


@pytest.mark.long
def test_a_session_whose_id_comes_back_is_listed(nucleic):
    client, backup = nucleic.client, nucleic.root / "backup"

    def start(name):
        return nucleic.settle(nucleic.run("SAY: hi", name=name, worktree=False, command_id="same"))

    def remove_and_restore():
        client.remove(second.id)
        assert listed(nucleic) == []
        shutil.copytree(backup, nucleic.folder(second), dirs_exist_ok=True)

    first = start("first")
    assert client.resolve("first") == first.id
    client.remove(first.id)
    shutil.rmtree(nucleic.folder(first))
    second = start("second")
    assert (second.id, listed(nucleic)) == (first.id, ["second"])
    with pytest.raises(NucleicError, match="No session has the name"):
        client.resolve("first")

    client.kill(second.id)
    shutil.copytree(nucleic.folder(second), backup)
    remove_and_restore()
    client.restart_service()
    until(lambda: listed(nucleic) == ["second"], "the entry to be struck")

    remove_and_restore()
    client.resume("second")
    nucleic.settle(second)
    assert listed(nucleic) == ["second"]
