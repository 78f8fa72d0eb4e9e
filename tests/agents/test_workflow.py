"""From prompt to landed change, through the command, with the real CLIs."""

from pathlib import Path

from nucleic.api import Session
from tests.support.repositories import git


def test_create_approve_diff_merge_and_remove(machine, agent):
    real = machine(agent)
    (real.repo / ".nucleic.toml").write_text('setup = "echo ready"\ncheck = "test -f first.txt"')
    (real.repo / "README.md").write_text("An edit of the user's own.\n")
    real.cli("trust", "--yes")
    script = "RUN: echo one > first.txt && git add first.txt && git commit -m 'Add the first'"
    session = Session.from_dict(real.json("run", script, "--agent", agent, "--detach"))
    real.cli("approve", real.approval(session).id)
    real.cli("wait", session.name)
    assert "+one" in real.cli("diff", session.name).stdout
    assert real.json("ls")[0]["lines_added"] == 1
    real.cli("rm", session.name, code=5)
    real.cli("merge", session.name)
    assert git(real.repo, "log", "-1", "--format=%s") == "Add the first"

    real.cli("set", session.name, "--approve", "edits")
    real.cli("send", session.name, "RUN: echo two >> first.txt", "--wait")
    assert "+two" in real.cli("diff", session.name, "--turn", "2").stdout
    real.cli("merge", session.name)
    assert (real.repo / "first.txt").read_text() == "one\ntwo\n"
    assert (real.repo / "README.md").read_text() == "An edit of the user's own.\n"
    real.cli("rm", "--merged")
    assert real.json("ls") == []
    assert not Path(session.worktree).exists()
    assert git(real.repo, "branch", "--format=%(refname:short)") == "trunk"
