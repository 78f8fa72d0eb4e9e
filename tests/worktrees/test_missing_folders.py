"""A deleted worktree and a moved repository are named, and one command fixes each."""

import shlex
import shutil
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from tests.support.files import write
from tests.support.repositories import commit_files, git, make_repository


def with_work(nucleic, **options):
    session = nucleic.settle(nucleic.run("WRITE: loose.txt loose", approve="edits", **options))
    return session, Path(session.worktree)


def by_rm(nucleic, session):
    shutil.rmtree(session.worktree)


def by_git_with_its_branch(nucleic, session):
    git(nucleic.repo, "worktree", "remove", "--force", "--force", session.worktree)
    git(nucleic.repo, "branch", "-D", session.branch)


def and_made_again_empty(nucleic, session):
    by_rm(nucleic, session)
    write(Path(session.worktree), {"stray.txt": "stray"})


@pytest.mark.parametrize("delete", [by_rm, by_git_with_its_branch, and_made_again_empty])
def test_a_deleted_worktree_is_marked_refuses_prompts_and_is_rebuilt_by_resume(nucleic, delete):
    commit_files(nucleic.repo, {".gitignore": "built\n", "gone.txt": "gone"})
    nucleic.configure(f"[repos.'{nucleic.repo}']\nsetup = 'touch built'")
    session, worktree = with_work(nucleic)
    commit_files(worktree, {"committed.txt": "committed"})
    (worktree / "gone.txt").unlink()
    nucleic.ask(session, "SAY: ok")
    head, status = git(worktree, "rev-parse", "HEAD"), git(worktree, "status", "--porcelain")
    delete(nucleic, session)

    assert "idle (worktree missing)" in nucleic.cli("ls").stdout
    assert f"nucleic resume {session.name}" in nucleic.cli("wait", session.name, code=4).stderr
    with pytest.raises(NucleicError) as refusal:
        nucleic.client.send(session.id, "SAY: lost")
    assert refusal.value.code == "worktree_missing"
    assert nucleic.client.merge(session.id)[0].code == "worktree_missing"

    nucleic.client.resume(session.id)
    assert nucleic.settle(session).health == "ok"
    assert git(worktree, "rev-parse", "HEAD") == head
    assert git(worktree, "status", "--porcelain") == status
    assert (worktree / "built").exists()
    assert "SAY: ok" in nucleic.ask(session, "RECALL:")
    assert nucleic.client.merge(session.id)[0].files == ["committed.txt", "gone.txt", "loose.txt"]
    assert not nucleic.client.remove(session.id).rescue_folder
    strays = list(nucleic.home.glob("rescued/*/stray.txt"))
    assert len(strays) == (delete is and_made_again_empty)


def test_a_queued_prompt_waits_for_the_rebuild_which_keeps_later_commits(nucleic):
    session, worktree = with_work(nucleic)
    gate = nucleic.gate()
    nucleic.client.send(session.id, f"HOLD: {gate}")
    nucleic.until_holding(gate)
    commit_files(worktree, {"later.txt": "after the checkpoint"})
    nucleic.client.send(session.id, "WRITE: queued.txt queued")
    shutil.rmtree(worktree)
    gate.touch()
    assert nucleic.settle(session, "failed").queued_prompts == 1
    assert not worktree.exists()
    nucleic.client.resume(session.id)
    nucleic.settle(session)
    names = {file.name for file in worktree.iterdir()}
    assert names == {".git", "README.md", "later.txt", "loose.txt", "queued.txt"}


@pytest.mark.long
@pytest.mark.parametrize("git_repairs_first", [False, True])
def test_one_command_follows_a_move_with_rules_trust_and_settings(nucleic, git_repairs_first):
    old, new, client = nucleic.repo, nucleic.root / "new name", nucleic.client
    inner = make_repository(nucleic.root / "inner")
    git(old, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", inner, "sub")
    commit_files(old, {".nucleic.toml": 'check = "test -f marker"'})
    client.trust(client.repo_settings(repo=old))
    nucleic.configure(f"[repos.'{old}']\nsetup = 'touch marker; echo marker >> .gitignore' # Mine.")
    client.add_rule("deny", "touch *", repo=old)
    session, worktree = with_work(nucleic)
    in_place, _ = with_work(nucleic, worktree=False)
    (old / "loose.txt").unlink()
    removed, _ = with_work(nucleic)
    client.remove(removed.id, force=True)
    old.rename(new)
    nucleic.repo = new
    if git_repairs_first:
        git(new, "worktree", "repair")

    [refused] = client.merge(session.id)
    assert f"has moved to {new}" in refused.message
    assert any(f.level == "problem" and f.fix == refused.fix for f in client.doctor())
    assert nucleic.show(in_place).health == "repository_missing"
    nucleic.cli(*shlex.split(refused.fix)[1:], cwd=nucleic.root)

    assert {(s.repo, s.health) for s in client.sessions(archived=True)} == {(str(new), "ok")}
    assert "# Mine." in (nucleic.home / "config.toml").read_text()
    git(worktree / "sub", "status")
    assert nucleic.ask(session, "ENV: NUCLEIC_REPO\nRUN: touch forbidden")
    assert nucleic.show(session).refused_calls == 1
    assert str(new) in [row["text"] for row in nucleic.events(session, "message")]
    [merged] = client.merge(session.id)
    assert (merged.outcome, merged.checked) == ("landed", True)
    assert "loose.txt" in [file.path for file in client.diff(removed.id).files]
    assert "Nothing was changed" in nucleic.cli("repair").stdout


def test_a_move_to_an_unknown_place_says_what_to_type_and_a_copy_takes_no_session(nucleic):
    session, _ = with_work(nucleic)
    copy, far = nucleic.root / "a/copy", nucleic.root / "a/far"
    shutil.copytree(nucleic.repo, copy)
    assert nucleic.client.repair(repo=copy).sessions == []
    nucleic.repo = nucleic.repo.rename(far)
    assert "nucleic repair" in nucleic.cli("resume", session.name, code=5).stderr
    assert nucleic.json("repair")["sessions"] == [session.name]
    assert nucleic.client.merge(session.id)[0].outcome == "landed"
