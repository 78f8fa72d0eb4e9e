"""`nucleic rm` on a live session, what is left of one, and orphans."""

import re
import shutil
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime, agent_marker
from tests.support.harness import is_alive
from tests.support.repositories import git
from tests.support.waiting import until


@pytest.mark.long
def test_a_session_is_removed_only_with_its_work_safe_and_its_name_is_then_free(nucleic):
    client, home, gate = nucleic.client, Home.at(nucleic.home), nucleic.gate()
    nucleic.configure(f'[repos."{nucleic.repo}"]\nteardown = "echo down $NUCLEIC_PORT"')
    old = nucleic.run(f"WRITE: work mine\nHOLD: {gate}", name="task", approve="auto")
    nucleic.until_holding(gate)
    agent = nucleic.show(old).agent_pid
    assert "    work\n" in nucleic.cli("rm", "task", code=5).stderr
    with pytest.raises(NucleicError, match="An agent may not"):
        nucleic.client_with(NUCLEIC_AGENT=agent_marker(home, "other")).remove("task", force=True)
    assert is_alive(agent)

    assert "restore it with: git -C" in nucleic.cli("rm", "--force", "task").stdout
    assert not is_alive(agent)
    assert not Runtime.of(home).environment_file(old.id).exists()
    assert nucleic.events(old, "script_output")[0]["text"] == f"down {old.port}\n"
    assert client.sessions() == []
    assert client.sessions(archived=True) == client.wait("task") == [client.kill("task")]
    for refused in (lambda: client.send("task", "hello"), lambda: client.resume("task")):
        with pytest.raises(NucleicError, match="was removed"):
            refused()
    assert not Runtime.of(home).environment_file(old.id).exists()
    assert "was removed" in nucleic.cli("path", "task", code=4).stderr

    new = nucleic.settle(nucleic.run("WRITE: other text", name="task", approve="auto"))
    assert (new.worktree, new.branch) == (old.worktree, old.branch)
    client.add_rule("allow", "make", session=old.id)
    assert client.remove(old.id, purge=True).unlanded
    assert (client.rules(everything=True), list(home.logs.glob(f"*{old.id}*"))) == ([], [])
    assert [session.id for session in client.sessions(archived=True)] == [new.id]
    assert git(nucleic.repo, "show", f"refs/nucleic/{old.id}/rescue:work") == "mine"
    git(new.worktree, "add", "other")
    git(new.worktree, "commit", "--message", "Other")
    git(nucleic.repo, "merge", new.branch)
    assert [row["id"] for row in nucleic.json("rm", "--merged")] == [new.id]


@pytest.mark.long
def test_a_worktree_whose_record_is_gone_is_reported_and_never_deleted(nucleic):
    session = nucleic.settle(nucleic.run("WRITE: work mine", approve="auto"))
    nucleic.client.stop_service()
    shutil.rmtree(nucleic.folder(session))
    assert session.worktree in nucleic.cli("service", "start").stderr
    until(lambda: re.search(r'"orphans_found".*"count":1}', nucleic.logs()))
    assert session.worktree not in nucleic.logs()
    [finding] = [found for found in nucleic.client.doctor() if found.check == "worktrees"]
    assert "has uncommitted" in finding.message
    assert Path(session.worktree, "work").exists()
