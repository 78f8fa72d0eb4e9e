"""No view calls a session clean, done or checked when it is not, and no prompt vanishes."""

import threading
from pathlib import Path

import pytest

from tests.support.files import numbered, program, write
from tests.support.repositories import commit_files, git


def writing(nucleic, name, files):
    session = nucleic.settle(nucleic.run("SAY: hi", name=name, approve="edits"))
    write(Path(session.worktree), files)
    return session


def changed(nucleic, *names):
    found = nucleic.client.diff(*names, patch=False)
    return {file.path: (file.lines_added, file.lines_removed) for file in found.files}


@pytest.mark.long
@pytest.mark.parametrize("commits_them", [False, True])
def test_markers_that_the_agent_left_in_are_still_a_conflict(nucleic, commits_them):
    session = writing(nucleic, "one", {"README.md": "ours\n"})
    worktree = Path(session.worktree)
    commit_files(nucleic.repo, {"README.md": "theirs\n"})
    assert nucleic.client.merge("one", fix=True)[0].handed_over
    nucleic.settle(session)
    if commits_them:
        git(worktree, "commit", "--quiet", "--all", "--message", "Merge")
        commit_files(worktree, {"other": "more"})
        git(worktree, "reset", "--quiet", "--hard")
    nucleic.ask(session, "SAY: fixed")
    nucleic.until_marked(session)
    assert nucleic.show(session).conflicts == ["trunk"]
    assert [found.files for found in nucleic.client.conflicts()] == [["README.md"]]
    assert nucleic.client.merge("one")[0].outcome == "conflict"
    nucleic.ask(session, "WRITE: README.md both")
    nucleic.until_marked(session)
    assert nucleic.show(session).conflicts == nucleic.client.conflicts() == []
    assert nucleic.client.merge("one")[0].outcome == "landed"


@pytest.mark.long
def test_a_refused_merge_shows_until_the_files_change(nucleic):
    nucleic.configure(f"[repos.'{nucleic.repo}']\ncheck = 'seq 500; grep good new.txt'")
    session = writing(nucleic, "one", {"new.txt": "bad"})
    nucleic.cli("merge", "one", code=5)
    nucleic.ask(session, "SAY: nothing changed")
    assert "idle (check failed)" in nucleic.cli("ls").stdout
    for command in ("show", "logs"):
        shown = nucleic.cli(command, "one").stdout
        assert "The check command exited with code 1" in shown
        assert " 499\n" in shown and " 400\n" not in shown
    assert nucleic.show(session).merge_output.endswith("499\n500\n")
    nucleic.ask(session, "WRITE: new.txt good")
    assert nucleic.show(session).merge_refusal is None
    [merged] = nucleic.client.merge("one")
    assert f"{merged.commit[:12]}, after its check passed" in nucleic.cli("show", "one").stdout


def test_a_conflict_shows_until_there_is_nothing_left_to_land(nucleic):
    session = writing(nucleic, "one", {"README.md": "ours\n"})
    commit_files(nucleic.repo, {"README.md": "theirs\n"})
    nucleic.client.merge("one")
    [listed] = nucleic.client.sessions()
    assert (listed.merge_refusal, listed.conflicts) == ("conflict", ["trunk"])
    commit_files(nucleic.repo, {"README.md": "ours\n"})
    assert nucleic.client.merge("one")[0].outcome == "up_to_date"
    assert nucleic.show(session).merge_refusal is None


def test_calls_that_were_refused_with_nobody_asked_are_counted(nucleic):
    ran = nucleic.cli("run", "--on-ask", "deny", "--name", "one", "RUN: touch a\nRUN: touch b")
    assert "2 refused" in ran.stderr
    assert "idle (2 refused)" in nucleic.cli("ls").stdout
    assert nucleic.json("show", "one")["refused_calls"] == 2


@pytest.mark.long
@pytest.mark.parametrize("strategy", ["squash", "merge", "rebase"])
def test_a_removed_session_shows_what_it_landed(nucleic, strategy):
    commit_files(nucleic.repo, {"a.txt": numbered()})
    p = writing(nucleic, "p", {"a.txt": numbered(l1="p")})
    commit_files(Path(p.worktree), {"p.txt": "p\n"})
    writing(nucleic, "q", {"a.txt": numbered(l10="q")})
    nucleic.client.merge("p", "q", strategy=strategy)
    write(Path(p.worktree), {"a.txt": numbered(l1="p", l20="p again")})
    [last] = nucleic.client.merge("p", strategy=strategy)
    nucleic.cli("rm", "p", "q")
    assert changed(nucleic, "p") == {"a.txt": (2, 2), "p.txt": (1, 0)}
    assert changed(nucleic, "q") == {"a.txt": (1, 1)}
    assert f"{last.commit[:12]}, with no check" in nucleic.cli("show", "p").stdout


def test_two_sessions_from_different_commits_differ_only_by_what_they_did(nucleic):
    commit_files(nucleic.repo, {"a.txt": numbered()})
    writing(nucleic, "old", {"a.txt": numbered(l1="old")})
    commit_files(nucleic.repo, {"a.txt": numbered(l10="the user"), "theirs.txt": "theirs\n"})
    writing(nucleic, "new", {"new.txt": "new\n"})
    assert changed(nucleic, "old", "new") == {"a.txt": (1, 1), "new.txt": (1, 0)}
    assert changed(nucleic, "new", "old") == {"a.txt": (1, 1), "new.txt": (0, 1)}
    nucleic.client.merge("old")
    assert changed(nucleic, "old", "new") == {"a.txt": (1, 1), "new.txt": (1, 0)}


def test_removal_names_a_queued_prompt_and_gives_it_an_outcome(nucleic):
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}")
    nucleic.until_holding(gate)
    nucleic.client.send(session.id, "and then the docs")
    assert "never ran: and then the docs" in nucleic.cli("rm", session.name).stdout
    queued = [row["seq"] for row in nucleic.events(session, "prompt_queued")]
    ended = [seq for row in nucleic.events(session) for seq in row.get("prompts", ())]
    assert ended == queued and nucleic.show(session).queued_prompts == 0


def test_long_work_says_what_it_is_doing_while_it_goes_on(nucleic):
    session, gate = writing(nucleic, "one", {}), nucleic.gate()
    commit_files(Path(session.worktree), {"new.txt": "new"})
    program(nucleic.repo / ".git/hooks/pre-commit", f"until [ -e {gate} ]; do sleep 0.05; done")
    client = type(nucleic.client)(
        env=nucleic.env, on_notice=lambda text: "building" in text and gate.touch()
    )
    merging = threading.Thread(target=client.merge, args=["one"])
    merging.start()
    merging.join(60)
    was_told = gate.exists()
    gate.touch()
    merging.join()
    assert was_told
