"""`--approve auto` with nobody watching, and what a request says about itself."""

import os
import tempfile
import uuid
from pathlib import Path

from tests.support.repositories import commit_files, git


def outcomes(nucleic, session):
    asked = nucleic.events(session, "approval_requested")
    decided = {row["id"]: row["decision"] for row in nucleic.events(session, "approval_resolved")}
    return {row["action"]["command"]: decided[row["id"]] for row in asked if row["tool"] == "Bash"}


def script(commands):
    return "\n".join(f"RUN: {command}" for command in commands)


def test_auto_deletes_what_the_checkpoint_holds_and_nothing_else(nucleic):
    commit_files(nucleic.repo, {"docs/old.md": "old\n", ".gitignore": "*.db\n__pycache__\n"})
    first = ["echo a > kept", "echo a > changed", "echo a > a.db", "mkdir -p __pycache__/a"]
    session = nucleic.run(script(first), "claude", approve="auto", on_ask="deny")
    nucleic.settle(session)
    worktree = Path(session.worktree)
    (worktree / "left-out").write_text("As a large file is, this one is in no checkpoint.\n")
    (worktree / "changed").write_text("b\n")
    expected = dict.fromkeys(["rm docs/old.md", "rm kept", "rm -r __pycache__"], "allow")
    expected |= dict.fromkeys(["rm changed", "rm left-out", "rm a.db", "rm .git"], "deny")
    nucleic.client.send(session.id, script(expected))
    nucleic.settle(session)
    assert outcomes(nucleic, session) == dict.fromkeys(first, "allow") | expected
    assert not {"kept", "__pycache__"} & set(os.listdir(worktree))
    assert git(worktree, "show", f"refs/nucleic/{session.id}/turn/1:kept") == "a"


def test_in_the_users_own_checkout_only_what_is_committed_may_go(nucleic):
    commit_files(nucleic.repo, {"old.md": "old\n", ".gitignore": "node_modules\n"})
    (nucleic.repo / "draft.md").write_text("The user's own.\n")
    (nucleic.repo / "node_modules").mkdir()
    (nucleic.repo / "node_modules/patched.js").touch()
    expected = {"rm old.md": "allow", "rm draft.md": "deny", "rm -r node_modules": "deny"}
    options = ("--no-worktree", "--approve", "auto", "--on-ask", "deny")
    nucleic.cli("run", script(expected), *options)
    assert outcomes(nucleic, nucleic.client.sessions()[0]) == expected


def test_scratch_files_are_the_sessions_but_the_rest_of_the_temporary_folder_is_not(nucleic):
    scratch = f"/tmp/scratch-{uuid.uuid4().hex}"
    with tempfile.NamedTemporaryFile(dir="/tmp", prefix="older-") as older:
        mine = [f"mkdir {scratch}", f"ls > {scratch}/a", f"cat {scratch}/a", f"rm -r {scratch}"]
        others = [
            f"ls > {older.name}",
            f"ls {os.path.realpath(nucleic.home / 'runtime')}",
            f"touch {nucleic.home}/a",
            f"touch {nucleic.repo}/a",
        ]
        session = nucleic.run(script(mine + others), "claude", approve="auto", on_ask="deny")
        nucleic.settle(session)
    expected = dict.fromkeys(mine, "allow") | dict.fromkeys(others, "deny")
    assert outcomes(nucleic, session) == expected


def test_a_request_says_why_it_asks_and_why_no_rule_can_be_saved(nucleic):
    commands = ["touch draft", "rm draft", "ls && cat $(cat draft)"]
    session = nucleic.run(script(commands), "claude", approve="auto")
    request = nucleic.approval(session)
    [shown] = nucleic.json("approvals")
    why = "`rm draft`: the last checkpoint does not hold draft as it is now"
    assert (shown["asks_because"], shown["no_rule_because"]) == (why, None)
    nucleic.client.deny(request.id)

    request = nucleic.approval(session)
    card = nucleic.cli("approvals").stdout
    assert "asks because: `cat '$(cat draft)'`: $(cat draft) could be any flag or path" in card
    assert "no rule can be saved: what `cat '$(cat draft)'` does is only known when it runs" in card
    assert request.no_rule_because in nucleic.cli("approve", request.id, "--always", code=5).stderr
    events = nucleic.events(session, "approval_requested")
    assert [row.get("asks_because") for row in events] == [None, why, request.asks_because]
