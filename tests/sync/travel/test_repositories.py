"""Code from repositories of every shape travels, and its work lands as local work would."""

import os
import subprocess
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from tests.support.repositories import GIT_ENV, commit_files, git, make_repository
from tests.support.tools import tool
from tests.sync.travel.hosts import commit_all, landed, refused, state_of, write

pytestmark = pytest.mark.long


def clone(repo, folder, *options):
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(repo, "clone", "--quiet", *options, repo.as_uri(), folder)
    return folder


def shaped(repo, shape):
    """Returns the folder to start from."""
    other = repo.with_name("❶")
    match shape:
        case "shallow":
            return clone(repo, other, "--depth=1")
        case "partial":
            return clone(repo, other, "--filter=blob:none", "--sparse")
        case "bare":
            return clone(repo, other, "--bare")
        case "sha256":
            git(repo, "init", "--quiet", "--object-format=sha256", "-b", "trunk", other)
            commit_files(other, {"src/a": "one"})
            return other / "src"


@pytest.mark.parametrize("shape", ["shallow", "partial", "bare", "sha256"])
def test_work_lands_in_a_repository_of_this_shape(host, repo, shape):
    commit_files(repo, {"src/a": "old"})
    commit_files(repo, {"src/a": "one"})
    folder = shaped(repo, shape)
    landed(host, host.begin(folder, {"src/a": "two"}))
    assert git(folder, "show", "trunk:src/a") == "two"
    if shape == "shallow":  # It is deepened, and then a branch from the older history is sent.
        git(folder, "fetch", "--quiet", "--unshallow")
        git(folder, "switch", "--quiet", "--create", "older", "origin/trunk~1")
        commit_files(folder, {"b": "b"})
        assert Path(host.begin(folder).worktree, "src/a").read_text() == "old"


def test_every_kind_of_base_has_the_target_that_it_would_have_here(host, repo):
    ours = clone(repo, repo.with_name("ours"))
    commit_files(ours, {"unpushed": "yet"})
    behind = host.begin(ours, {"a": "one"}, base="origin/trunk")
    assert behind.target == "trunk" and not Path(behind.worktree, "unpushed").exists()
    assert landed(host, behind).files == ["a"] and host.session(behind.id).landed

    git(ours, "switch", "--quiet", "--detach")
    detached = host.begin(ours, {"b": "two"})
    assert refused(host, detached).code == "no_target"
    git(ours, "branch", f"nucleic/{behind.name}")  # The host has a branch of this name too.
    head = git(behind.worktree, "rev-parse", "HEAD")
    landed(host, detached, into=f"nucleic/{behind.name}")
    assert git(behind.worktree, "rev-parse", "HEAD") == head

    git(ours, "switch", "--quiet", "--create", "a")
    for name in ("a", "a/b", "a"):
        git(ours, "branch", "--move", name)
        assert host.begin(ours).target == name


def test_a_session_keeps_its_own_checkouts_settings_and_needs_them_trusted(host, repo):
    git(repo, "worktree", "add", "--quiet", "-b", "side", linked := repo.with_name("linked"))
    (linked / ".nucleic.toml").write_text('check = "test ! -e bad"')
    with pytest.raises(NucleicError, match="is new or has changed"):
        host.begin(linked)
    assert host.uploaded == 0
    host.local.trust(host.local.repo_settings(repo=linked))
    session = host.begin(linked, {"bad": "x", "worse": "x"}, check="test ! -e worse")
    host.begin(repo)
    start = git(session.worktree, "rev-parse", "HEAD")
    for name in ("worse", "bad"):  # Both the session's check and the repository's must pass.
        other = Path(session.worktree, "bad" if name == "worse" else "worse")
        write(session, {name: "x"})
        other.unlink()
        assert refused(host, session).outcome == "check_failed"
        assert git(session.worktree, "rev-parse", "HEAD") == start
    assert host.session(session.id).merge_refusal == "check_failed"

    (linked / ".nucleic.toml").write_text('check = "true"')
    result = refused(host, session)
    assert result.code == "untrusted_config" and "--host" not in result.fix
    git(repo, "worktree", "remove", "--force", linked)
    repo.rename(moved := repo.with_name("moved"))
    assert refused(host, session).code == "repository_missing"
    moved.rename(repo)
    assert landed(host, session).target == "side"


def test_every_strategy_lands_with_the_users_signature_and_hooks(host, repo, tmp_path):
    key = tmp_path / "key"
    subprocess.run([tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for setting in (("gpg.format", "ssh"), ("user.signingKey", key), ("commit.gpgSign", "true")):
        git(repo, "config", *setting)
    (hook := repo / ".git/hooks/commit-msg").write_text('#!/bin/sh\necho "\nHooked" >> "$1"\n')
    hook.chmod(0o755)
    (repo / ".git/info/exclude").write_text("*.txt\n")  # It must not hide a file of the work.
    session = host.begin(repo)
    for strategy, parents in (("rebase", 1), ("merge", 2), ("squash", 1)):
        write(session, {"a.txt": strategy})
        landed(host, session, strategy=strategy, message=f"By {strategy}")
        made = git(repo, "cat-file", "commit", "trunk")
        assert "\ngpgsig" in made and made.count("\nparent ") == parents
        assert f"By {strategy}" in made and ("Hooked" in made) == (strategy != "rebase")
        assert (repo / "a.txt").read_text() == strategy
    assert sum("through your hooks" in each for each in host.notices) == 1

    write(session, {"b": "b"})
    before = git(repo, "branch", "-v"), git(session.worktree, "status", "--short")
    assert host.merge(session.id, dry_run=True)[0].files == ["b"]
    assert (git(repo, "branch", "-v"), git(session.worktree, "status", "--short")) == before


def test_fetch_never_moves_a_branch_that_the_user_is_working_on(host, repo):
    git(repo, "branch", "nucleic/one")
    session = host.begin(repo, {"a": "one"}, name="one")
    branch = host.fetch("one").branch
    assert branch == "nucleic/one-2"
    git(repo, "switch", "--quiet", branch)
    write(session, {"a": "two"})
    with pytest.raises(NucleicError, match="git refuses"):
        host.fetch("one")
    mine = commit_files(repo, {"mine": "x"})
    git(repo, "switch", "--quiet", "trunk")
    with pytest.raises(NucleicError, match="you have committed"):
        host.fetch("one")
    git(repo, "branch", "--move", branch, "kept")
    assert git(repo, "show", f"{host.fetch('one').branch}:a") == "two"
    assert git(repo, "rev-parse", "kept") == mine


def test_ignored_files_reach_only_the_sessions_that_are_given_them(host, repo):
    commit_files(repo, {".worktreeinclude": "*.local\n"})
    (repo / ".git/info/exclude").write_text("*.local\n")
    for name, mode in (("run.local", 0o755), ("old.local", 0o644), ("a\n*.local", 0o644)):
        (repo / name).touch(mode)

    def given(**options):
        files = Path(host.begin(repo, **options).worktree).glob("*.local")
        return {file.name: os.access(file, os.X_OK) for file in files}

    assert given(send_ignored=True) == {"run.local": True, "old.local": False}
    assert given() == {} and "--send-ignored sends them" in host.notices[-1]
    (repo / "old.local").unlink()
    assert given(send_ignored=True) == {"run.local": True}
    assert not list(host.there.home.mirrors.rglob("old.local"))
    os.truncate(repo / "run.local", 11 * 1024 * 1024)
    with pytest.raises(NucleicError, match="can be sent"):
        given(send_ignored=True)


@pytest.mark.parametrize("kind", ["lfs", "git-crypt"])
def test_no_edit_to_a_filtered_file_lands_but_a_move_does(host, repo, kind):
    setup = ("install", "--local") if kind == "lfs" else ("init",)
    program = tool("git-lfs" if kind == "lfs" else kind)
    subprocess.run([program, *setup], cwd=repo, env=GIT_ENV, check=True, capture_output=True)
    rule = f"*.bin filter={kind} -text\n"
    commit_files(repo, {"d/.gitattributes": rule, "d/a.bin": "The real text."})
    session = host.begin(repo)
    assert "no edit to one can land" in host.notices[0]
    stored, tip = Path(session.worktree, "d/a.bin").read_bytes(), git(repo, "rev-parse", "trunk")
    assert b"real text" not in stored
    for edit in (
        {"d/a.bin": stored + b"more"},
        {"d/new.bin": "clear"},
        {"d/.gitattributes": ""},
        {"copy": stored},
    ):
        write(session, edit)
        assert refused(host, session).code == "filtered_files", edit
        git(session.worktree, "reset", "--quiet", "--hard")
    assert git(repo, "rev-parse", "trunk") == tip

    write(session, {"d/a.bin": "clear"})
    commit_all(session)
    write(session, {"d/b.bin": stored})
    Path(session.worktree, "d/a.bin").unlink()
    assert refused(host, session, strategy="merge").files == ["d/a.bin"]  # It is in the history.
    host.fetch(session.id)
    assert host.notices[-1].startswith("Do not merge or push")
    landed(host, session)
    assert (repo / "d/b.bin").read_text() == "The real text." and not git(repo, "status", "-s")


def test_a_commit_that_exists_only_in_the_hosts_submodule_does_not_land(host, repo, tmp_path):
    library = make_repository(tmp_path / "library")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library, "lib")
    git(repo, "commit", "--quiet", "--message", "Add a submodule")
    Path(host.there.env["HOME"], ".gitconfig").write_text('[protocol "file"]\nallow = always\n')
    session, before = host.begin(repo), state_of(repo)
    assert "Submodules are not sent" in host.notices[0]
    commit_files(Path(session.worktree, "lib"), {"new": "work"})
    assert (refused(host, session).code, state_of(repo)) == ("submodule_work", before)
