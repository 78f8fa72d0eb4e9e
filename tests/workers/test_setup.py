"""A new worktree works at once, and its files are kept after each turn."""

import json
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.core.limits import SCRIPT_OUTPUT_BYTES_MAX
from nucleic.store.locks import Lock
from tests.support.repositories import commit_files, git, make_repository


def output(nucleic, session):
    return "".join(row["text"] for row in nucleic.events(session, "script_output"))


@pytest.mark.long
def test_setup_runs_only_once_trusted_and_never_from_an_agents_copy(nucleic):
    settings = nucleic.repo / ".nucleic.toml"
    commit_files(
        nucleic.repo, {".gitignore": ".env\nsecret\nport\n", ".worktreeinclude": ".env\nloose\n"}
    )
    (nucleic.repo / "é dir").mkdir()
    for name in (".env", "é dir/.env", "secret", "loose"):
        (nucleic.repo / name).write_text(name)
    settings.write_text('setup = "cat .env; echo $NUCLEIC_PORT > port; echo \\u202eoops >&2"')
    assert "nucleic trust" in nucleic.cli("run", "hello", code=5).stderr
    assert "\\u202eoops" in nucleic.cli("trust", code=5).stdout
    assert nucleic.client.sessions() == []
    assert nucleic.json("trust", "--yes")["trusted"]

    first, second = (nucleic.settle(nucleic.run("ENV: NUCLEIC_PORT")) for _ in range(2))
    assert output(nucleic, first) == ".envoops\n"
    assert first.port != second.port
    assert Path(first.worktree, "port").read_text() == f"{first.port}\n"
    assert nucleic.events(first, "message")[0]["text"] == str(first.port)
    present = [Path(first.worktree, name).exists() for name in ("é dir/.env", "secret", "loose")]
    assert present == [True, False, False]
    assert ".env" in json.loads((nucleic.folder(first) / "ignored.json").read_text())

    Path(first.worktree, ".nucleic.toml").write_text('setup = "touch planted"')
    from_inside = nucleic.settle(nucleic.run("hello", repo=first.worktree))
    assert not Path(from_inside.worktree, "planted").exists()
    assert output(nucleic, nucleic.settle(nucleic.run("hello", setup=False))) == ""
    shown = nucleic.client.repo_settings(repo=nucleic.repo)
    settings.write_text('setup = "true"')
    for refused in (lambda: nucleic.run("hello"), lambda: nucleic.client.trust(shown)):
        with pytest.raises(NucleicError, match="has changed"):
            refused()


@pytest.mark.long
def test_set_ups_take_turns_and_one_that_was_cut_off_or_failed_runs_again(nucleic):
    gate, fixed = nucleic.gate(), nucleic.gate()
    script = f"echo begun; until test -e {gate}; do sleep 0.05; done; seq 400000; test -e {fixed}"
    nucleic.configure(f'max_starting = 1\n[repos."{nucleic.repo}"]\nsetup = "{script}"')
    first = nucleic.run("hello")
    nucleic.until_event(first, "script_output")
    second = nucleic.run("hello")
    nucleic.until(second, lambda now: now.status == "queued")
    assert nucleic.client.kill(second.id).status == "stopped"
    nucleic.signal(nucleic.show(first).worker_pid)
    nucleic.until_event(first, "setup_started", 2)
    gate.touch()
    failed = nucleic.settle(first, "failed")
    assert "exited with code 1" in failed.reason
    assert failed.reason.endswith("400000")
    assert "[cut: " in output(nucleic, first)
    assert len(output(nucleic, first)) < 1.1 * SCRIPT_OUTPUT_BYTES_MAX
    assert nucleic.prompts_received(first) == []
    fixed.touch()
    nucleic.client.resume(first.id)
    nucleic.settle(first)
    assert nucleic.prompts_received(first) == ["hello"]


def test_submodules_come_from_the_users_own_copy(nucleic):
    library = make_repository(nucleic.root / "library")
    git(nucleic.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "my lib")
    commit_files(nucleic.repo / "my lib", {"unpushed": "only here"})
    git(nucleic.repo, "commit", "--all", "--message", "Add a library")
    settings = (nucleic.repo / ".git" / "config").read_text()
    session = nucleic.settle(nucleic.run("hello"))
    inner = Path(session.worktree, "my lib")
    assert (inner / "unpushed").read_text() == "only here"
    assert git(inner, "remote", "get-url", "origin") == str(library)
    assert (nucleic.repo / ".git" / "config").read_text() == settings
    assert (session.lines_added, nucleic.notice_codes(session)) == (0, [])


def test_each_turn_is_kept_before_the_next_without_touching_the_index(nucleic):
    git(nucleic.repo, "checkout", "--detach")
    session = nucleic.run("WRITE: a one\nRUN: git add a\nWRITE: b two", approve="auto")
    index = Path(git(session.worktree, "rev-parse", "--absolute-git-dir"), "index")
    nucleic.client.send(session.id, "WRITE: b three")
    assert nucleic.settle(session).lines_added == 2
    before = (index.read_bytes(), index.stat().st_mtime_ns)
    with Lock.acquire(nucleic.folder(session) / "hold", "merge", 5):
        nucleic.client.send(session.id, "WRITE: README.md other")
        nucleic.client.resume(session.id)  # The worker has now had its chance.
        assert (nucleic.show(session).turns, nucleic.show(session).queued_prompts) == (2, 1)
    after = nucleic.settle(session)
    assert (after.lines_added, after.lines_removed) == (3, 1)
    assert (index.read_bytes(), index.stat().st_mtime_ns) == before
    turn = f"refs/nucleic/{session.id}/turn"
    assert [git(nucleic.repo, "show", f"{turn}/{n}:b") for n in (1, 2)] == ["two", "three"]
    assert git(nucleic.repo, "diff", "--name-only", f"{turn}/2^", f"{turn}/2") == "b"
    assert git(session.worktree, "log", "--format=%s") == "Start"


def test_a_session_can_work_in_the_users_own_checkout(nucleic):
    session = nucleic.settle(nucleic.run("WRITE: a text", worktree=False, approve="edits"))
    assert git(nucleic.repo, "status", "--porcelain") == "?? a"
    assert (session.worktree, session.branch) == (str(nucleic.repo), "trunk")
    assert git(nucleic.repo, "branch", "--format=%(refname:short)") == "trunk"
    assert len(git(nucleic.repo, "worktree", "list").splitlines()) == 1
