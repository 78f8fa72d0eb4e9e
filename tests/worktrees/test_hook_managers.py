"""A merge and a push run the hooks that the user's own checkout would run."""

import subprocess
from pathlib import Path

import pytest

from tests.support.files import program, write
from tests.support.repositories import commit_files, git
from tests.support.tools import NODE_MODULES, tool

NO_TODO = "#!/bin/sh\nif git diff --cached | grep -q ^+TODO; then echo found a TODO; exit 1; fi\n"
PRE_COMMIT = """repos:
  - repo: local
    hooks: [{id: todo, name: todo, language: system, entry: sh no-todo, pass_filenames: false}]
"""
LEFTHOOK = "pre-commit:\n  commands:\n    todo:\n      run: sh no-todo\n"


def install(nucleic, *argv):
    subprocess.run(argv, cwd=nucleic.repo, env=nucleic.env, check=True, capture_output=True)


def keep_out_of_git(nucleic, files):
    write(nucleic.repo, files)
    write(nucleic.repo, {".git/info/exclude": "".join(f"/{name}\n" for name in files)})


def husky(nucleic):
    install(nucleic, tool("husky"))
    commit_files(nucleic.repo, {".husky/pre-commit": "sh no-todo\n"})


def lefthook(nucleic):
    commit_files(nucleic.repo, {"lefthook.yml": LEFTHOOK, ".gitignore": "node_modules\n"})
    install(nucleic, tool("lefthook"), "install")
    (nucleic.repo / "node_modules").symlink_to(NODE_MODULES)


def lefthook_with_local_settings(nucleic):
    keep_out_of_git(nucleic, {"lefthook.yml": LEFTHOOK})
    install(nucleic, tool("lefthook"), "install")


def pre_commit(nucleic):
    commit_files(nucleic.repo, {".pre-commit-config.yaml": PRE_COMMIT})
    install(nucleic, tool("pre-commit"), "install")


def pre_commit_with_local_settings(nucleic):
    keep_out_of_git(nucleic, {".pre-commit-config.yaml": PRE_COMMIT})
    install(nucleic, tool("pre-commit"), "install")


def folder_at(path):
    def set_up(nucleic):
        program(nucleic.repo / path / "pre-commit", "sh no-todo")
        git(nucleic.repo, "config", "core.hooksPath", path)

    return set_up


MANAGERS = {
    "husky": husky,
    "lefthook": lefthook,
    "lefthook, local settings": lefthook_with_local_settings,
    "pre-commit": pre_commit,
    "pre-commit, local settings": pre_commit_with_local_settings,
    "an untracked folder": folder_at("my hooks"),
    "a folder beside the checkout": folder_at("../hooks"),
}


@pytest.fixture
def guarded(nucleic):
    commit_files(nucleic.repo, {"no-todo": NO_TODO})
    git(nucleic.root, "init", "--quiet", "--bare", "remote.git")
    git(nucleic.repo, "remote", "add", "origin", nucleic.root / "remote.git")
    git(nucleic.repo, "push", "--quiet", "origin", "trunk")
    return nucleic


def worked(nucleic, files):
    session = nucleic.settle(nucleic.run("SAY: hi"))
    write(Path(session.worktree), files)
    return session, Path(session.worktree)


@pytest.mark.long
@pytest.mark.parametrize("manager", MANAGERS)
def test_a_hook_stops_a_merge_and_a_push_until_the_work_passes_it(guarded, manager):
    MANAGERS[manager](guarded)
    session, worktree = worked(guarded, {"new.txt": "TODO\n"})
    [refused] = guarded.client.merge(session.id)
    assert refused.code == "commit_failed" and "found a TODO" in refused.output
    assert "found a TODO" in guarded.cli("pr", session.name, code=5).stderr
    assert session.branch not in git(guarded.root / "remote.git", "branch")

    git(worktree, "add", "new.txt")
    git(worktree, "commit", "--quiet", "--no-verify", "--message", "Around the hook")
    assert guarded.client.merge(session.id)[0].code == "commit_failed"
    write(worktree, {"new.txt": "done\n"})
    assert guarded.client.merge(session.id)[0].files == ["new.txt"]
    guarded.client.remove(session.id)  # The hook manager's copied files are not work.


def test_the_agents_own_commits_run_husky_and_it_cannot_take_the_hook_away(guarded):
    husky(guarded)
    write(guarded.repo, {".husky/pre-push": "echo not today; exit 1\n"})
    session, worktree = worked(guarded, {"new.txt": "TODO\n"})
    git(worktree, "add", "new.txt")
    with pytest.raises(AssertionError, match="found a TODO"):
        git(worktree, "commit", "--message", "Work")
    write(worktree, {".husky/pre-commit": "exit 0\n"})
    assert guarded.client.merge(session.id)[0].code == "commit_failed"
    write(worktree, {"new.txt": "done\n"})
    assert "not today" in guarded.cli("pr", session.name, code=1).stderr


@pytest.mark.parametrize("strategy", ["squash", "merge"])
def test_hooks_and_the_check_see_the_target_branch_and_cannot_move_it(guarded, strategy):
    seen, repo = guarded.root / "seen", guarded.repo
    session, worktree = worked(guarded, {})
    commit_files(worktree, {"new.txt": "new\n"})
    commit_files(repo, {".gitconfig": "[team]\nname = red\n"})
    git(repo, "config", "include.path", "../.gitconfig")
    look = "git symbolic-ref HEAD && git config team.name && git diff --cached --name-only"
    program(repo / ".git/hooks/pre-commit", f"({look}) > {seen}")
    program(repo / ".git/hooks/post-commit", "git push origin HEAD")
    tip, remote = git(repo, "rev-parse", "HEAD"), git(repo, "ls-remote", "origin")
    guarded.configure(f"[repos.'{repo}']\ncheck = 'git branch --show-current; false'")

    [refused] = guarded.client.merge(session.id, strategy=strategy)
    assert (refused.code, refused.output) == ("check_failed", "trunk\n")
    assert seen.read_text().split() == ["refs/heads/trunk", "red", "new.txt"]
    assert (git(repo, "rev-parse", "HEAD"), git(repo, "ls-remote", "origin")) == (tip, remote)
    guarded.configure("")
    assert guarded.client.merge(session.id, strategy=strategy)[0].outcome == "landed"
    git(repo, "fsck", "--strict")


def test_a_setup_that_installs_hooks_for_the_check_leaves_the_users_own_alone(guarded):
    hook = program(guarded.repo / ".git/hooks/pre-commit", "true")
    session, _ = worked(guarded, {"new.txt": "new\n"})
    setup = 'echo "#!/bin/sh" > "$(git rev-parse --git-path hooks)/pre-commit"'
    guarded.configure(f"[repos.'{guarded.repo}']\nsetup = '{setup}'")
    assert guarded.client.merge(session.id)[0].outcome == "landed"
    assert hook.read_text() == "#!/bin/sh\ntrue\n"
