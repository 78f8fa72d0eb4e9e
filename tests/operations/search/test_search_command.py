"""`nucleic search`, with real sessions, on a terminal and from another machine."""

import shlex
import shutil

import pytest

from tests.operations.search.stored import Stored
from tests.support.remote import Laptop, listening
from tests.support.terminal import Terminal
from tests.support.waiting import until


@pytest.mark.long
def test_from_a_turn_to_a_purge(unstarted, closing):
    host, stored = unstarted, Stored(unstarted.home)
    listening(host)
    script = "WRITE: notes/plan.md x\nSAY: the heliotrope is planted"
    session = host.settle(host.run(script, name="garden", approve="edits"))
    other = host.settle(host.run("WRITE: notes/plan.md x", "codex", approve="edits"))
    hits = host.json("search", "plan.md", "--repo", ".")
    assert sorted((hit["agent"], hit["kind"]) for hit in hits) == [
        (agent, kind) for agent in ("claude", "codex") for kind in ("prompt_queued", "tool_started")
    ]

    printed = host.cli("search", "Heliotrope", "planted", "-n", "2").stdout
    [reply] = [block.splitlines() for block in printed.split("\n\n") if " reply " in block]
    assert reply[0].startswith("garden ") and reply[1] == "  the heliotrope is planted"
    assert host.cli(*shlex.split(reply[2])[1:]).stdout.startswith("the heliotrope is planted")

    laptop = Laptop(host, closing)
    laptop.pair("view")
    assert laptop.connect().search("plan.md", agent="codex", since="2020-01-01", limit=5) == (
        host.client.search("plan.md", agent="codex")
    )
    assert "nucleic --host work logs" in laptop.cli("--host", "work", "search", "planted").stdout

    host.client.remove(session.id, force=True)
    assert {hit.archived for hit in host.client.search("heliotrope")} == {True}
    host.client.remove(session.id, force=True, purge=True)
    assert b"heliotrope" not in stored.index_bytes() and b"garden" not in stored.index_bytes()
    assert {hit.session for hit in host.client.search("plan.md")} == {other.id}


def test_the_supervisor_erases_a_session_that_was_deleted_by_hand(unstarted):
    stored = Stored(unstarted.home)
    for id, word in (("a", "heliotrope"), ("b", "marigold")):
        stored.session(id, word)
        stored.archive(id)
    assert stored.found("heliotrope") and stored.found("marigold")
    stored.home.session("a").path.rename(stored.home.sessions / ".purged-a")  # A purge was cut off.
    unstarted.start_service()
    until(lambda: b"heliotrope" not in stored.index_bytes())
    shutil.rmtree(stored.home.session("b").path)
    until(lambda: b"marigold" not in stored.index_bytes())


def test_the_command_needs_no_service_and_imports_little(unstarted, closing):
    Stored(unstarted.home).session("a", "run git push --force 数据库 now")
    done = unstarted.cli("search", "--", "--force", "数据", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--force 数据库" in done.stdout
    assert "sqlite3" in imported and not imported & {"pydantic", "rich", "zmq"}
    assert not unstarted.processes()

    nothing = unstarted.cli("search", "absent")
    assert (nothing.stdout, nothing.stderr) == ("", "Nothing was found.\n")
    assert "no letter or digit" in unstarted.cli("search", "*", code=2).stderr

    terminal = Terminal(unstarted.argv("search", "PUSH"), unstarted.env, unstarted.repo)
    closing.callback(terminal.close)
    terminal.see("nucleic logs a --since 1")
    assert terminal.is_bold("push") and not terminal.is_bold("git")
