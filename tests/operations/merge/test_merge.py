"""Work lands whole or not at all, and what the user has in hand is never touched."""

import subprocess

import pytest

from nucleic.api import Client, NucleicError
from nucleic.core.transcript import events as e
from tests.operations.merge.offline_merges import MergeBench, program
from tests.operations.offline_sessions import numbered, write
from tests.support.repositories import GIT_ENV, commit_files, git, make_repository


@pytest.fixture
def bench(tmp_path, monkeypatch):
    return MergeBench(tmp_path, monkeypatch)


@pytest.mark.parametrize(("strategy", "commits"), [("squash", 1), ("merge", 3), ("rebase", 2)])
def test_work_lands_beside_the_users_edits_and_later_only_what_is_new(bench, strategy, commits):
    worktree = bench.session("one", {'q"t é.md': "loose"})
    git(worktree, "switch", "--quiet", "--detach")
    commit_files(worktree, {"a.txt": numbered(l1="first")}, "#1 Say $(first)")
    old = commit_files(bench.repo, {"other": "moved on"})
    write(bench.repo, {"dir/b.txt": "staged"})
    git(bench.repo, "add", "dir")
    write(bench.repo, {"dir/b.txt": "unstaged", "my.log": "ignored"})
    for key in ("merge.autoStash", "rebase.updateRefs"):
        git(bench.repo, "config", key, "true")
    git(bench.repo, "config", "branch.trunk.mergeOptions", "--squash")

    result = bench.merge("one", strategy=strategy)
    assert result.files == ["a.txt", 'q"t é.md']
    assert result.commit == git(bench.repo, "rev-parse", "trunk") == bench.noted[0].commit
    subjects = git(bench.repo, "log", "--format=%s", f"{old}..").splitlines()
    assert len(subjects) == commits and "#1 Say $(first)" in subjects
    assert git(worktree, "status", "--porcelain") == ""
    bench.merge("one", "up_to_date", strategy=strategy)

    write(worktree, {"a.txt": numbered(l1="second")})
    assert bench.merge("one", strategy=strategy, message="Again").files == ["a.txt"]
    assert git(bench.repo, "log", "-1", "--format=%B") == "Again"
    assert (bench.repo / "a.txt").read_text() == numbered(l1="second")
    assert git(bench.repo, "status", "--porcelain", "--ignored") == "MM dir/b.txt\n!! my.log"
    assert git(bench.repo, "show", ":dir/b.txt") == "staged"
    assert (bench.repo / "dir/b.txt").read_text() == "unstaged"


def test_the_message_comes_from_the_prompts_since_the_last_landing(bench):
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
    bench.session("one", {"new": "x"}, events=(*events, e.Checkpoint(turn=3)))
    bench.merge("one")
    message = git(bench.repo, "log", "-1", "--format=%B")
    assert message == "修复 `it`\n\nwell"


def test_a_conflict_changes_nothing_and_with_fix_the_agent_has_only_to_edit(bench):
    worktree = bench.session("one", {"a.txt": numbered(l1="mine"), "c.txt": "1\n"})
    bench.merge("one")
    write(worktree, {"a.txt": numbered(l1="mine again"), "c.txt": "2\n", "dir/b.txt": "kept"})
    git(bench.repo, "rm", "--quiet", "dir/b.txt")
    tip = commit_files(bench.repo, {"a.txt": numbered(l1="theirs")})
    refusal = bench.refused("one", "conflict")
    assert refusal.files == ["a.txt", "dir/b.txt"] and "nucleic merge one --fix" in refusal.fix

    assert bench.merge("one", "conflict", fix=True).handed_over
    assert "> a.txt\n> dir/b.txt\n" in bench.prompts[0] and "c.txt" not in bench.prompts[0]
    assert bench.refused("one", "unresolved").files == ["a.txt", "dir/b.txt"]
    git(worktree, "add", "a.txt", "dir/b.txt")
    assert bench.refused("one", "unresolved").files == ["a.txt"]
    write(worktree, {"a.txt": numbered(l1="both")})
    bench.configure(check="false")
    bench.refused("one", "check_failed")
    bench.configure()
    bench.merge("one")
    assert (bench.repo / "a.txt").read_text() == numbered(l1="both")
    assert git(worktree, "rev-parse", "HEAD^2") == tip


def test_the_check_runs_on_the_result_between_setup_and_teardown(bench):
    commit_files(bench.repo, {".worktreeinclude": "env.log"})
    write(bench.repo, {"env.log": "included\n"})
    worktree, log = bench.session("one", {"staged": "1"}), bench.root / "log"
    git(worktree, "add", "staged")
    write(worktree, {"staged": "2", "loose": "x"})
    commit_files(bench.repo, {"verdict": "echo it broke; exit 3"})
    check = f"git rev-parse HEAD >> {log}; test -e loose && sh verdict"
    bench.configure(setup=f"cat env.log > {log}", check=check, teardown=f"echo down >> {log}")
    assert bench.refused("one", "check_failed").output == "it broke\n"
    assert log.read_text().endswith("down\n")
    bench.merge("one", "check_failed", fix=True)
    assert "> it broke" in bench.prompts[0]
    write(worktree, {"verdict": (worktree / "verdict").read_text().replace("3", "0")})
    result = bench.merge("one")
    assert result.checked and log.read_text().split() == ["included", result.commit, "down"]


def test_a_dry_run_stacks_the_sessions_and_changes_nothing(bench):
    for name in ("one", "two"):
        bench.session(name, {name: "x"})
    bench.configure(check="! { test -e one && test -e two; }")
    before = bench.everything("one")
    results = bench.client.merge("one", "two", dry_run=True)
    assert [result.outcome for result in results] == ["would_land", "check_failed"]
    assert bench.everything("one") == before


def test_files_of_the_users_that_are_in_the_way_are_named(bench):
    worktree = bench.session("one", {"é.log": "theirs", "a.txt": "x", "dir/b.txt": "x", "new": "x"})
    git(worktree, "add", "--force", "é.log")
    write(bench.repo, {"é.log": "secret", "a.txt": "edited"})
    (bench.repo / "dir/b.txt").unlink()
    assert bench.refused("one", "files_in_the_way").files == ["a.txt", "dir/b.txt", "é.log"]
    git(bench.repo, "restore", ".")
    (bench.repo / "é.log").unlink()
    write(bench.repo, {"new/inner.log": "secret"})
    assert "new" in bench.refused("one", "landing_refused").output
    assert (bench.repo / "new/inner.log").read_text() == "secret"


def test_hooks_and_signing_are_never_skipped(bench):
    worktree = bench.session("one", {"new": "x"})
    hook = bench.hook("pre-commit", "echo lint failed; exit 1")
    assert bench.refused("one", "commit_failed").output == "lint failed"
    hook.unlink()
    commit_files(worktree, {"new": "x"})
    # As husky does, the set-up installs the hooks.
    program(bench.root / "hooks/commit-msg", "echo bad message; exit 1")
    bench.configure(setup=f"cp -r {bench.root}/hooks .hooks")
    git(bench.repo, "config", "core.hooksPath", ".hooks")
    assert bench.refused("one", "commit_failed").output == "bad message"
    git(bench.repo, "config", "--unset", "core.hooksPath")
    commit_files(bench.repo, {"other": "x"})
    git(bench.repo, "config", "commit.gpgSign", "true")
    git(bench.repo, "config", "gpg.program", program(bench.root / "signer", "exit 1"))
    for strategy in ("merge", "rebase"):
        assert "sign" in bench.refused("one", "commit_failed", strategy=strategy).output

    git(bench.repo, "config", "user.useConfigOnly", "true")
    nameless = {key: value for key, value in GIT_ENV.items() if not key.endswith(("NAME", "EMAIL"))}
    [result] = Client(bench.home.root, env=nameless).merge("one")
    assert result.code == "no_identity" and "user.name" in result.fix


def test_the_target_is_moved_wherever_it_is_and_rebuilt_on_if_it_moves(bench):
    worktree = bench.session("one", {"new": "1"}, target=None)
    git(bench.repo, "switch", "--quiet", "--create", "elsewhere")
    assert "--into" in bench.refused("one", "no_target").fix
    bench.refused("one", "no_target", into="trunk~0")
    bench.merge("one", into="trunk")
    assert git(bench.repo, "show", "trunk:new") == "1" and not (bench.repo / "new").exists()

    other = bench.root / "other"
    git(bench.repo, "worktree", "add", "--quiet", other, "trunk")
    write(worktree, {"new": "2"})
    move = f"git -C {other} commit --quiet --allow-empty --message Meanwhile"
    bench.configure(check=f"git log --format=%s | grep -q Meanwhile || {move}")
    bench.merge("one", into="trunk")
    assert git(other, "log", "-1", "--format=%s", "HEAD^") == "Meanwhile"
    assert (other / "new").read_text() == "2" and git(other, "status", "--porcelain") == ""

    write(worktree, {"new": "3"})
    bench.configure(check=move)
    bench.merge("one", "target_moved", into="trunk")
    assert git(worktree, "status", "--porcelain") == "M new"
    stop_in_rebase(other)
    bench.refused("one", "target_busy", into="trunk")


def stop_in_rebase(folder):
    argv = ["git", "rebase", "--exec", "false", "HEAD^"]
    assert subprocess.run(argv, cwd=folder, env=GIT_ENV, capture_output=True).returncode == 1


def test_a_rebase_that_is_unfinished_or_would_lose_work_is_refused(bench):
    worktree = bench.session("one")
    commit_files(worktree, {"new": "x"})
    stop_in_rebase(worktree)
    assert "rebase --abort" in bench.refused("one", "operation_in_progress").fix
    git(worktree, "rebase", "--abort")
    commit_files(bench.repo, {"other": "x"})
    git(worktree, "merge", "--quiet", "--no-commit", "trunk")
    commit_files(worktree, {"in-the-merge": "x"})
    assert bench.refused("one", "rebase_loses_work", strategy="rebase").files == ["in-the-merge"]
    write(worktree, {"other": "mine"})
    commit_files(bench.repo, {"other": "theirs"})
    bench.merge("one", "conflict", strategy="rebase", fix=True)
    assert "> git rebase trunk\n" in bench.prompts[0]


def test_submodule_work_lands_only_once_it_exists_outside_the_worktree(bench):
    local = ("-c", "protocol.file.allow=always", "submodule", "--quiet")
    git(bench.repo, *local, "add", make_repository(bench.root / "library"), "lib")
    git(bench.repo, "commit", "--quiet", "--message", "Add lib")
    worktree = bench.session("one")
    git(worktree, *local, "update", "--init")
    write(worktree, {"lib/new": "x"})
    assert bench.refused("one", "submodule_work").files == ["lib"]
    commit = commit_files(worktree / "lib", {"new": "x"})
    bench.refused("one", "submodule_work")
    git(worktree / "lib", "push", "--quiet", "origin", "HEAD:refs/heads/new")
    bench.merge("one")
    assert git(bench.repo, "rev-parse", "trunk:lib") == commit

    git(bench.repo, *local, "update")
    newer = commit_files(bench.repo / "lib", {"newer": "x"})
    git(bench.repo, "add", "lib")
    commit_files(bench.repo, {"a.txt": "theirs"})
    write(worktree, {"a.txt": "mine"})
    bench.merge("one", "conflict", fix=True)
    write(worktree, {"a.txt": "both"})
    assert bench.merge("one").files == ["a.txt"]
    assert git(bench.repo, "rev-parse", "trunk:lib") == newer


def test_a_busy_or_untrusted_session_is_refused_and_bad_options_raise(bench):
    bench.session("busy", {"x": "x"}, events=[e.TurnStarted()])
    bench.refused("busy", "session_busy")
    bench.session("one", {"x": "x"})
    write(bench.repo, {".nucleic.toml": 'check = "true"'})
    bench.refused("one", "untrusted_config")
    for options in ({"strategy": "octopus"}, {"message": " "}, {"dry_run": True, "fix": True}):
        with pytest.raises(NucleicError) as raised:
            bench.client.merge("one", **options)
        assert raised.value.exit_code == 2
