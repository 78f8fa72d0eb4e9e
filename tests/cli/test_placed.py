"""The commands, for sessions on other machines. A record stands for what a node last said."""

import contextlib
import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from nucleic.api import Session
from nucleic.cli.dashboard.launch import hosts_to_show
from nucleic.cli.invocation import Invocation
from nucleic.cli.main import run
from nucleic.cli.output.screen import Screen
from nucleic.core.transcript.records import timestamp
from nucleic.operations.caller import Caller
from nucleic.operations.diagnostics import process_stats
from nucleic.operations.doctor import background_checks
from nucleic.processes.system import boot_id
from nucleic.store import cluster, placed
from nucleic.store.home import Home
from nucleic.store.locks import Lock
from nucleic.store.workflows import markers
from nucleic.sync.travel.transfers import Peer
from tests.support.remote import Laptop, listening
from tests.support.repositories import git, make_repository

QUEUED = {"status": "queued", "stage": "placement", "reason": "Nomad says that memory is gone."}


def record(home, id, name, problem=None, **facts):
    session = Session(
        **{"id": id, "name": name, "status": "idle", "cluster": True, "seq": 0} | facts,
        created_at=timestamp(0),
    )
    request = None if session.host else {"options": {"prompt": "its task"}}
    home.create()
    placed.reserve_name(home, name, id)
    stored = placed.Placed(
        session=session, resources={}, request=request, boot_id=boot_id(), problem=problem
    )
    placed.save(home, replace(stored, node=session.host), durable=False)
    cluster.mark_up(home)


@pytest.fixture
def typed(unstarted, monkeypatch, capfd):
    """Runs a command in this process, and checks its exit code. It returns all that it printed."""
    for name, value in unstarted.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(unstarted.repo)

    def type_in(*words, code=0):
        ended, text = run(words), "".join(capfd.readouterr())
        assert ended == code, text
        return text

    return type_in


def test_a_queued_session_and_one_on_a_lost_node_are_shown_or_refused(
    unstarted, typed, monkeypatch
):
    home, local_folder = Home.locate(unstarted.env), str(unstarted.repo)
    record(home, "aaaaaa", "patient", group="g", **QUEUED)
    on_node = {"host": "node-1", "worktree": local_folder, "branch": "nucleic/lost", "landed": True}
    record(home, "bbbbbb", "lost", "node-1 is silent.", group="g", **on_node)
    with held(home.supervisor_lock):
        lost, patient = typed("ls").splitlines()[1:]
        assert lost.split()[:4] == ["lost", "idle", "(unreachable)", "node-1"]
        assert "(cluster)" in patient and QUEUED["reason"] in patient
        shown = typed("show", "lost")
        assert f"{local_folder} (on node-1)" in shown and "node-1 is silent." in shown
        assert QUEUED["reason"] in typed("logs", "patient")

        for words in (["path", "lost"], ["diff", "lost", "--edit"]):
            refusal = typed(*words, code=5)
            assert "nucleic fetch lost" in refusal and local_folder not in refusal
        assert "has not started on a node" in typed("path", "patient", code=5)
        assert "on the cluster" in typed("run", "x", "--after", "lost", code=2)
        assert "lost" in typed("compare", "--group", "g")
        assert "different machines" in typed("diff", "lost", "patient", code=5)
        assert "lost is kept" in typed("rm", "--merged")
        for command in ("merge", "update"):
            both = typed(command, "patient", "lost", code=5)
            assert "patient has not started" in both and "node-1 cannot be reached" in both
        for words in (["usage"], ["search", "x"], ["audit", "summary"], ["conflicts"]):
            assert f"nucleic --host node-1 {words[0]}" in typed(*words)
        assert '"not_checked"' in typed("conflicts", "--json")

        monkeypatch.setattr(background_checks, "START_S", 0)
        caller = Caller.of(None, unstarted.env, None)
        markers.wake(home, "cccccc")
        [(level, message, _)] = background_checks.workflows(caller)
        assert level == "problem" and "the engine does not start" in message
        with (
            held(home.engine_lock),
            held(home.cluster_lock),
        ):
            assert [level for level, *_ in background_checks.workflows(caller)] == ["ok"]
            assert {"engine", "cluster"} <= {role for _, role, _ in process_stats._ours(home, {})}
            assert [message for _, message, _ in background_checks.cluster(caller)] == [
                "The cluster is up, but has no node.",
                "node-1 cannot be reached, and has 1 session.",
            ]
    [(level, _, fix)] = background_checks.workflows(caller)
    assert (level, fix) == ("warning", "nucleic service start")
    markers.remove(home, "cccccc")


def held(path):
    return Lock.acquire(path, path.stem, 1)


def test_the_progress_of_a_transfer_goes_beside_the_spinner(capsys, tmp_path):
    screen = Screen(sys.stderr)
    call = Invocation(screen, screen, as_json=False)
    peer = Peer("work", Caller.of(tmp_path, {}, call.hear), None, None)
    report = peer._progress("Sending the code to work", 2_000_000_000)
    screen.is_spinning = True
    report(5_000_000)
    assert "5 of 2,000 MB" in screen.progress
    call.hear("Submodules are not sent.")
    report(2_000_000_000)
    assert (screen.progress, capsys.readouterr().err) == (None, "Submodules are not sent.\n")


@pytest.mark.long
def test_code_is_sent_fetched_and_landed_and_a_nodes_session_is_listed_once(
    unstarted, typed, monkeypatch
):
    listening(unstarted)
    with contextlib.ExitStack() as stack:
        laptop, repo = Laptop(unstarted, stack), make_repository(unstarted.root / "my app")
        host = laptop.pair()
        monkeypatch.setenv("NUCLEIC_HOME", str(laptop.home))
        monkeypatch.chdir(repo)
        there, auto = ("--host", "work"), ("--approve", "auto")
        started = typed(*there, "run", "Add a\nWRITE: a.txt one", "--name", "one", *auto)
        assert "nucleic --host work merge one" in started
        fetched = typed(*there, "fetch", "one")
        assert "the branch nucleic/one" in fetched and f"git -C '{repo}' diff" in fetched
        assert git(repo, "show", "nucleic/one:a.txt") == "one"
        assert "one landed on trunk" in typed(*there, "merge", "one")
        assert (repo / "a.txt").read_text() == "one\n"

        # The host now plays a node, on which this machine has placed one of its two sessions.
        home, one = Home.locate(laptop.env), host.session("one")
        typed(*there, "run", "SAY: hi", "--name", "two")
        laptop.rewrite_host(node="its-id")
        record(home, one.id, "one", host="work")
        rows = json.loads(typed("ls", "--all-hosts", "--json"))
        assert [(row["name"], row["host"]) for row in rows] == [("one", "work"), ("two", "work")]
        assert hosts_to_show(laptop.remotes) == []


def test_a_workflows_plan_says_which_tasks_go_to_the_cluster(unstarted, typed):
    Path("plan.toml").write_text(
        'sandbox = false\n[[task]]\nname = "here"\nprompt = "x"\n'
        '[[task]]\nname = "far"\nprompt = "y"\ncluster = true\nmemory = 4096\n'
    )
    cluster.mark_up(Home.locate(unstarted.env))
    rows = {
        line.split()[0]: line
        for line in typed("workflow", "check", "plan.toml").split("\n")
        if line
    }
    assert "this machine" in rows["here"] and "the cluster (4096 MB)" in rows["far"]
