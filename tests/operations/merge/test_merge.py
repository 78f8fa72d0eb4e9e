"""Work lands whole or not at all, and what the user has in hand is never touched."""

import subprocess

import pytest

from nucleic.api import Client, NucleicError
from nucleic.core.transcript import events as e
from tests.operations.merge.offline_merges import OfflineMerges
from tests.support.files import numbered, program, write
from tests.support.repositories import GIT_ENV, commit_files, git, make_repository


@pytest.fixture
def offline(tmp_path, monkeypatch):
    return OfflineMerges(tmp_path, monkeypatch)


@pytest.mark.parametrize(("strategy", "commits"), [("squash", 1), ("merge", 3), ("rebase", 2)])
def test_work_lands_beside_the_users_edits_and_later_only_what_is_new(offline, strategy, commits):
    worktree = offline.session("one", {'q"t é.md': "loose"})
    git(worktree, "switch", "--quiet", "--detach")
    commit_files(worktree, {"a.txt": numbered(l1="first")}, "#1 Say $(first)")
    old = commit_files(offline.repo, {"other": "moved on"})
    write(offline.repo, {"dir/b.txt": "staged"})
    git(offline.repo, "add", "dir")
    write(offline.repo, {"dir/b.txt": "unstaged", "my.log": "ignored"})
    for key in ("merge.autoStash", "rebase.updateRefs"):
        git(offline.repo, "config", key, "true")
    git(offline.repo, "config", "branch.trunk.mergeOptions", "--squash")

    result = offline.merge("one", strategy=strategy)
    assert result.files == ["a.txt", 'q"t é.md']
    assert result.commit == git(offline.repo, "rev-parse", "trunk") == offline.noted[0].commit
    subjects = git(offline.repo, "log", "--format=%s", f"{old}..").splitlines()
    assert len(subjects) == commits and "#1 Say $(first)" in subjects
    assert git(worktree, "status", "--porcelain") == ""
    offline.merge("one", "up_to_date", strategy=strategy)

    write(worktree, {"a.txt": numbered(l1="second")})
    assert offline.merge("one", strategy=strategy, message="Again").files == ["a.txt"]
    assert git(offline.repo, "log", "-1", "--format=%B") == "Again"
    assert (offline.repo / "a.txt").read_text() == numbered(l1="second")
    assert git(offline.repo, "status", "--porcelain", "--ignored") == "MM dir/b.txt\n!! my.log"
    assert git(offline.repo, "show", ":dir/b.txt") == "staged"
    assert (offline.repo / "dir/b.txt").read_text() == "unstaged"


def test_the_message_comes_from_the_prompts_since_the_last_landing(offline):
    def turn(seq, text):
        return (
            e.PromptQueued(text=text),
            e.TurnStarted(prompt=seq),
            e.TurnFinished(outcome="completed"),
        )

    earlier = e.Landed(target="trunk", commit="0" * 40, strategy="squash")
    events = (
        *turn(3, "old"),
        earlier,
        *turn(7, "# 修复 `it`\x1b[31m\nwell"),
        *turn(10, "and this"),
    )
    offline.session("one", {"new": "x"}, events=(*events, e.Checkpoint(turn=3)))
    offline.merge("one")
    message = git(offline.repo, "log", "-1", "--format=%B")
    assert message == "修复 `it`\n\nwell"


def test_a_conflict_changes_nothing_and_with_fix_the_agent_has_only_to_edit(offline):
    worktree = offline.session("one", {"a.txt": numbered(l1="mine"), "c.txt": "1\n"})
    offline.merge("one")
    write(worktree, {"a.txt": numbered(l1="mine again"), "c.txt": "2\n", "dir/b.txt": "kept"})
    git(offline.repo, "rm", "--quiet", "dir/b.txt")
    tip = commit_files(offline.repo, {"a.txt": numbered(l1="theirs")})
    refusal = offline.refused("one", "conflict")
    assert refusal.files == ["a.txt", "dir/b.txt"] and "nucleic merge one --fix" in refusal.fix

    assert offline.merge("one", "conflict", fix=True).handed_over
    assert "> a.txt\n> dir/b.txt\n" in offline.prompts[0] and "c.txt" not in offline.prompts[0]
    assert offline.refused("one", "unresolved").files == ["a.txt", "dir/b.txt"]
    git(worktree, "add", "a.txt", "dir/b.txt")
    assert offline.refused("one", "unresolved").files == ["a.txt"]
    write(worktree, {"a.txt": numbered(l1="both")})
    offline.configure(check="false")
    offline.refused("one", "check_failed")
    offline.configure()
    offline.merge("one")
    assert (offline.repo / "a.txt").read_text() == numbered(l1="both")
    assert git(worktree, "rev-parse", "HEAD^2") == tip


def test_the_check_runs_on_the_result_between_setup_and_teardown(offline):
    commit_files(offline.repo, {".worktreeinclude": "env.log"})
    write(offline.repo, {"env.log": "included\n"})
    worktree, log = offline.session("one", {"staged": "1"}), offline.root / "log"
    git(worktree, "add", "staged")
    write(worktree, {"staged": "2", "loose": "x"})
    commit_files(offline.repo, {"verdict": "echo it broke; exit 3"})
    check = f"git rev-parse HEAD >> {log}; test -e loose && sh verdict"
    offline.configure(setup=f"cat env.log > {log}", check=check, teardown=f"echo down >> {log}")
    assert offline.refused("one", "check_failed").output == "it broke\n"
    assert log.read_text().endswith("down\n")
    offline.merge("one", "check_failed", fix=True)
    assert "> it broke" in offline.prompts[0]
    write(worktree, {"verdict": (worktree / "verdict").read_text().replace("3", "0")})
    result = offline.merge("one")
    assert result.checked and log.read_text().split() == ["included", result.commit, "down"]


def test_a_dry_run_stacks_the_sessions_and_changes_nothing(offline):
    for name in ("one", "two"):
        offline.session(name, {name: "x"})
    offline.configure(check="! { test -e one && test -e two; }")
    before = offline.everything("one")
    results = offline.client.merge("one", "two", dry_run=True)
    assert [result.outcome for result in results] == ["would_land", "check_failed"]
    assert offline.everything("one") == before


def test_files_of_the_users_that_are_in_the_way_are_named(offline):
    worktree = offline.session(
        "one", {"é.log": "theirs", "a.txt": "x", "dir/b.txt": "x", "new": "x"}
    )
    git(worktree, "add", "--force", "é.log")
    write(offline.repo, {"é.log": "secret", "a.txt": "edited"})
    (offline.repo / "dir/b.txt").unlink()
    assert offline.refused("one", "files_in_the_way").files == ["a.txt", "dir/b.txt", "é.log"]
    git(offline.repo, "restore", ".")
    (offline.repo / "é.log").unlink()
    write(offline.repo, {"new/inner.log": "secret"})
    assert "new" in offline.refused("one", "landing_refused").output
    assert (offline.repo / "new/inner.log").read_text() == "secret"


def test_hooks_and_signing_are_never_skipped(offline):
    worktree = offline.session("one", {"new": "x"})
    hook = offline.hook("pre-commit", "echo lint failed; exit 1")
    assert offline.refused("one", "commit_failed").output == "lint failed"
    hook.unlink()
    commit_files(worktree, {"new": "x"})
    # As husky does, the set-up installs the hooks.
    program(offline.root / "hooks/commit-msg", "echo bad message; exit 1")
    offline.configure(setup=f"cp -r {offline.root}/hooks .hooks")
    git(offline.repo, "config", "core.hooksPath", ".hooks")
    assert offline.refused("one", "commit_failed").output == "bad message"
    git(offline.repo, "config", "--unset", "core.hooksPath")
    commit_files(offline.repo, {"other": "x"})
    git(offline.repo, "config", "commit.gpgSign", "true")
    git(offline.repo, "config", "gpg.program", program(offline.root / "signer", "exit 1"))
    for strategy in ("merge", "rebase"):
        assert "sign" in offline.refused("one", "commit_failed", strategy=strategy).output

    git(offline.repo, "config", "user.useConfigOnly", "true")
    nameless = {key: value for key, value in GIT_ENV.items() if not key.endswith(("NAME", "EMAIL"))}
    [result] = Client(offline.home.root, env=nameless).merge("one")
    assert result.code == "no_identity" and "user.name" in result.fix


def test_a_hook_that_the_agent_adds_to_a_tracked_folder_does_not_run(offline):
    program(offline.repo / "hooks/pre-commit", f"touch {offline.root}/ours")
    git(offline.repo, "add", "hooks")
    git(offline.repo, "commit", "-m", "Hooks")
    git(offline.repo, "config", "core.hooksPath", "hooks")
    worktree = offline.session("one", {"new": "x"})
    program(worktree / "hooks/commit-msg", f"touch {offline.root}/theirs")
    assert offline.client.merge("one")[0].outcome == "landed"
    assert (offline.root / "ours").exists() and not (offline.root / "theirs").exists()


def test_the_target_is_moved_wherever_it_is_and_rebuilt_on_if_it_moves(offline):
    worktree = offline.session("one", {"new": "1"}, target=None)
    git(offline.repo, "switch", "--quiet", "--create", "elsewhere")
    assert "--into" in offline.refused("one", "no_target").fix
    offline.refused("one", "no_target", into="trunk~0")
    offline.merge("one", into="trunk")
    assert git(offline.repo, "show", "trunk:new") == "1" and not (offline.repo / "new").exists()

    other = offline.root / "other"
    git(offline.repo, "worktree", "add", "--quiet", other, "trunk")
    write(worktree, {"new": "2"})
    move = f"git -C {other} commit --quiet --allow-empty --message Meanwhile"
    offline.configure(check=f"git log --format=%s | grep -q Meanwhile || {move}")
    offline.merge("one", into="trunk")
    assert git(other, "log", "-1", "--format=%s", "HEAD^") == "Meanwhile"
    assert (other / "new").read_text() == "2" and git(other, "status", "--porcelain") == ""

    write(worktree, {"new": "3"})
    offline.configure(check=move)
    offline.merge("one", "target_moved", into="trunk")
    assert git(worktree, "status", "--porcelain") == "M new"
    stop_in_rebase(other)
    offline.refused("one", "target_busy", into="trunk")


def stop_in_rebase(folder):
    argv = ["git", "rebase", "--exec", "false", "HEAD^"]
    assert subprocess.run(argv, cwd=folder, env=GIT_ENV, capture_output=True).returncode == 1


def test_a_rebase_that_is_unfinished_or_would_lose_work_is_refused(offline):
    worktree = offline.session("one")
    commit_files(worktree, {"new": "x"})
    stop_in_rebase(worktree)
    assert "rebase --abort" in offline.refused("one", "operation_in_progress").fix
    git(worktree, "rebase", "--abort")
    commit_files(offline.repo, {"other": "x"})
    git(worktree, "merge", "--quiet", "--no-commit", "trunk")
    commit_files(worktree, {"in-the-merge": "x"})
    assert offline.refused("one", "rebase_loses_work", strategy="rebase").files == ["in-the-merge"]
    write(worktree, {"other": "mine"})
    commit_files(offline.repo, {"other": "theirs"})
    offline.merge("one", "conflict", strategy="rebase", fix=True)
    assert "> git rebase trunk\n" in offline.prompts[0]


def test_submodule_work_lands_only_once_it_exists_outside_the_worktree(offline):
    local = ("-c", "protocol.file.allow=always", "submodule", "--quiet")
    git(offline.repo, *local, "add", make_repository(offline.root / "library"), "lib")
    git(offline.repo, "commit", "--quiet", "--message", "Add lib")
    worktree = offline.session("one")
    git(worktree, *local, "update", "--init")
    write(worktree, {"lib/new": "x"})
    assert offline.refused("one", "submodule_work").files == ["lib"]
    commit = commit_files(worktree / "lib", {"new": "x"})
    offline.refused("one", "submodule_work")
    git(worktree / "lib", "push", "--quiet", "origin", "HEAD:refs/heads/new")
    offline.merge("one")
    assert git(offline.repo, "rev-parse", "trunk:lib") == commit

    git(offline.repo, *local, "update")
    newer = commit_files(offline.repo / "lib", {"newer": "x"})
    git(offline.repo, "add", "lib")
    commit_files(offline.repo, {"a.txt": "theirs"})
    write(worktree, {"a.txt": "mine"})
    offline.merge("one", "conflict", fix=True)
    write(worktree, {"a.txt": "both"})
    assert offline.merge("one").files == ["a.txt"]
    assert git(offline.repo, "rev-parse", "trunk:lib") == newer


def test_a_busy_or_untrusted_session_is_refused_and_bad_options_raise(offline):
    offline.session("busy", {"x": "x"}, events=[e.TurnStarted()])
    offline.refused("busy", "session_busy")
    offline.session("one", {"x": "x"})
    write(offline.repo, {".nucleic.toml": 'check = "true"'})
    offline.refused("one", "untrusted_config")
    for options in ({"strategy": "octopus"}, {"message": " "}, {"dry_run": True, "fix": True}):
        with pytest.raises(NucleicError) as raised:
            offline.client.merge("one", **options)
        assert raised.value.exit_code == 2
