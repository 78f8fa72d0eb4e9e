"""Code that travels to a host, and work that comes back and lands on the device."""

import contextlib
from pathlib import Path

import pytest

from nucleic.api import Client, NucleicError
from tests.support.remote import Laptop, listening
from tests.support.repositories import commit_files, git, make_repository
from tests.support.sandboxes import configure_sandbox
from tests.support.workflows import with_scripts
from tests.sync import test_ssh

over_ssh = test_ssh.laptop


@pytest.fixture
def laptop(unstarted):
    """It has a repository of its own, which the host has never seen."""
    with contextlib.ExitStack() as stack:
        laptop = Laptop(unstarted, stack)
        laptop.repo = make_repository(unstarted.root / "my app")
        laptop.local = Client(env=laptop.env)
        yield laptop


def trust(laptop, toml):
    commit_files(laptop.repo, {".nucleic.toml": toml})
    laptop.local.trust(laptop.local.repo_settings(repo=laptop.repo))


def run(laptop, host, script, **options):
    session = host.run(script, **{"local_repo": laptop.repo, "approve": "auto"} | options)
    [session] = host.wait(session.id)
    assert session.status == "idle", session
    return session


@pytest.mark.long
def test_work_on_code_that_travelled_is_fetched_checked_and_landed_here(unstarted, laptop):
    with_scripts(
        unstarted, {"These files conflict": "WRITE: a.txt both", "not be landed": "RUN: rm bad"}
    )
    listening(unstarted)
    host, checked_in = laptop.pair(), unstarted.root / "checked-in"
    commit_files(laptop.repo, {".gitignore": "*.local\n", ".worktreeinclude": "*.local\n"})
    (laptop.repo / "key [1].local").write_text("secret")
    trust(laptop, f'setup = "touch ready.local"\ncheck = "pwd >> {checked_in}; test ! -e bad"')

    one = run(laptop, host, "Add a\nWRITE: a.txt one", name="one")
    two = run(laptop, host, "Add b\nWRITE: a.txt two\nRUN: touch bad", send_ignored=True)
    assert sorted(p.name for p in Path(one.worktree).glob("*.local")) == ["ready.local"]
    assert Path(two.worktree, "key [1].local").read_text() == "secret"
    assert unstarted.client.merge(one.id)[0].code == "lands_elsewhere"

    refs = set(git(laptop.repo, "for-each-ref").splitlines())
    fetched = host.fetch("one")
    assert (fetched.branch, fetched.has_uncommitted) == ("nucleic/one", True)
    assert git(laptop.repo, "show", "nucleic/one:a.txt") == "one" and host.fetch("one") == fetched
    moved = {line.split()[-1] for line in set(git(laptop.repo, "for-each-ref").splitlines()) ^ refs}
    assert {ref for ref in moved if one.id not in ref} == {"refs/heads/nucleic/one"}

    [landed] = host.merge("one")
    assert (landed.outcome, landed.checked) == ("landed", True), landed
    assert git(laptop.repo, "log", "-1", "--format=%s") == "Add a"
    assert (laptop.repo / "a.txt").read_text() == "one\n" and str(
        laptop.home
    ) in checked_in.read_text()
    assert host.session("one").landed and host.diff("one").files == []
    assert host.merge("one")[0].outcome == "up_to_date"

    for outcome in ("conflict", "check_failed"):
        [refused] = host.merge(two.id, fix=True)
        assert (refused.outcome, refused.handed_over) == (outcome, True), refused
        assert "--host work" in refused.fix
        host.wait(two.id)
    assert host.merge(two.id)[0].outcome == "landed"
    assert (laptop.repo / "a.txt").read_text() == "both\n"

    host.send("one", "WRITE: c.txt more")
    host.wait("one")
    assert host.merge("one")[0].files == ["c.txt"]  # Only its new work lands.
    host.remove("one")
    assert git(laptop.repo, "worktree", "list").count("\n") == 0 and laptop.local.sessions() == []
    assert "fetched" not in git(laptop.repo, "branch")


@pytest.mark.long
def test_a_sandboxed_sessions_work_is_checked_in_a_sandbox_here_too(unstarted, laptop):
    address = listening(unstarted).removeprefix("ws://")
    configure_sandbox(unstarted, f'[sync]\nlisten = "{address}"')
    host, outside = laptop.pair(), unstarted.root / "outside"
    trust(laptop, f'check = "touch {outside}; test -e a.txt"')
    session = run(laptop, host, "WRITE: a.txt one", sandbox=True)
    [landed] = host.merge(session.id)
    assert (landed.outcome, landed.checked) == ("landed", True), landed
    assert not outside.exists() and laptop.local.sessions(archived=True) == []
    with pytest.raises(NucleicError, match="--land cannot"):
        host.run("SAY: hi", local_repo=laptop.repo, land=True)


@pytest.mark.long
@test_ssh.pytestmark
def test_over_ssh_forks_and_rivals_land_and_sessions_are_removed_and_restored(
    unstarted, over_ssh, monkeypatch
):
    repo = make_repository(unstarted.root / "app")
    over_ssh.remotes.add_host("work", "ssh://box")
    host = over_ssh.connect()
    monkeypatch.chdir(repo)
    rivals = host.best_of(
        "WRITE: a.txt one", agents=["claude", "codex"], approve="auto", check="ls"
    )
    one, two = host.wait(*(each.id for each in host.sessions(group=rivals.name)))
    fork = host.fork(one.id)
    host.wait(fork.id)
    with pytest.raises(NucleicError):
        host.remove(two.id, only_landed=True)
    git(repo, "merge", "--quiet", host.fetch(two.id).branch)
    host.remove(two.id, purge=True)
    assert two.id not in git(repo, "for-each-ref")

    Path(fork.worktree, "b.txt").write_text("two")
    host.remove(fork.id, force=True)
    assert git(repo, "show", f"{host.fetch(fork.id).branch}:b.txt") == "two"
    host.restore(fork.id)
    host.wait(fork.id)
    Path(one.worktree, "c.txt").write_text("three")
    results = host.merge(fork.id, one.id)
    assert [(r.files, r.checked) for r in results] == [(["b.txt"], False), (["c.txt"], True)]
    host.remove(one.id, only_landed=True)
