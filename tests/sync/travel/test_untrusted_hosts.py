"""A host that lies changes nothing here but its own session's refs."""

import subprocess
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.core.limits import FETCHED_BYTES_MAX
from nucleic.sync.pairing import hosts
from nucleic.worktrees import bundles
from nucleic.worktrees.git import Git
from tests.support.repositories import GIT_ENV, commit_files, git, make_repository
from tests.sync.travel.hosts import commit_all, landed, refused, state_of, write

ESCAPE = "\x1b]0;title\x07"


def piped(repo, data, *args):
    done = subprocess.run(["git", *args], cwd=repo, env=GIT_ENV, input=data, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def with_changes(**changes):
    return lambda answer: answer | changes


def test_malformed_or_incomplete_objects_are_refused_and_extra_refs_ignored(repo, tmp_path):
    theirs, file = make_repository(tmp_path / "theirs", commit=False), tmp_path / "bundle"
    blob = piped(theirs, b"text", "hash-object", "-w", "--stdin").decode().strip()

    def take(name, *, with_blob=True, cut=None):
        entry = b"100644 %s\0%s" % (name, bytes.fromhex(blob))
        literal = ("hash-object", "-w", "--literally", "-t", "tree", "--stdin")
        tree = piped(theirs, entry, *literal).decode().strip()
        commit = git(theirs, "commit-tree", "-m", "Work", tree)
        listed = "".join(f"{each}\n" for each in (commit, tree, *[blob] * with_blob))
        pack = piped(theirs, listed.encode(), "pack-objects", "--stdout")
        refs = f"{commit} refs/heads/trunk\n{commit} refs/tags/v1\n"
        file.write_bytes(f"# v2 git bundle\n{refs}\n".encode() + pack[:cut])
        bundles.take(Git(str(repo), GIT_ENV), file, commit, is_trusted=False)
        return commit

    before = state_of(repo)
    faults = [(name, {}) for name in (b".git", b".GIT", b"git~1", b"..", b"a/b")]
    for name, fault in [*faults, (b"a", {"with_blob": False}), (b"a", {"cut": -5})]:
        with pytest.raises(NucleicError) as raised:
            take(name, **fault)
        assert (raised.value.code, state_of(repo)) == ("bad_bundle", before), name
    assert git(repo, "show", f"{take(b'a')}:a") == "text" and state_of(repo)[0] == before[0]


def test_a_false_account_of_the_work_is_refused_and_leaves_no_object(host, repo):
    session = host.begin(repo, {"a": "one"})
    commit_all(session)
    tip, before = git(repo, "rev-parse", "HEAD"), state_of(repo)
    lies = {
        "too_large": [with_changes(size=FETCHED_BYTES_MAX + 1)],
        "bad_bundle": [with_changes(commit="1" * 40)],
        "unsupported_command": [with_changes(head="--all")],
        "bad_answer": [
            lambda answer: answer | {"size": answer["size"] + 1},
            lambda answer: answer | {"size": answer["size"] - 1},
            with_changes(tree=tip),
            lambda answer: answer | {"base_commit": answer["head"]},
        ],
    }
    for code, lie in ((code, lie) for code, each in lies.items() for lie in each):
        host.tamper = {"export_work": lie}
        assert (refused(host, session).code, state_of(repo)) == (code, before)
        assert host.transfers() == [] or code == "unsupported_command"
        for file in host.transfers():
            file.unlink()


def test_a_host_chooses_neither_the_session_nor_the_branch_nor_what_is_sent(host, repo, tmp_path):
    git(repo, "switch", "--quiet", "--create", "private")
    private = commit_files(repo, {"secret": "mine"})
    git(repo, "switch", "--quiet", "trunk")
    session, other = host.begin(repo, {"a": "one"}), host.begin(repo)
    elsewhere = host.begin(make_repository(tmp_path / "elsewhere"))
    (host._caller.home.sessions / (local := "a" * 10)).mkdir(parents=True)
    for lie in ({"id": local}, {"id": "../../x"}, {"repo": elsewhere.repo}):
        host.tamper = {"session": with_changes(**lie)}
        with pytest.raises(NucleicError, match="answer was refused"):
            host.merge(session.name)
    for lie in ({"id": other.id}, {"repo": "/its/own"}):
        host.tamper = {"session": with_changes(**lie)}
        with pytest.raises(NucleicError, match="answer was refused"):
            host.merge(session.id)
    host.tamper = {"run": with_changes(id="../../x", sandbox=True)}
    with pytest.raises(NucleicError, match="not its own"):
        host.begin(repo)

    host.tamper = {"session": with_changes(id="b" * 10, target="private")}  # As if it were a fork.
    assert host._travel().travelled(session.name).session.target is None
    host.tamper = {
        "session": with_changes(target="private", name=f"x{ESCAPE}"),
        "export_work": with_changes(left_out=[f"big{ESCAPE}\nfile"]),
        "propose_merge": with_changes(message=f"Add{ESCAPE} a\0"),
    }
    assert host.fetch(session.id).branch == f"nucleic/{session.id}"
    result = landed(host, session)
    assert (result.target, result.name, result.left_out) == ("trunk", session.id, ["big file"])
    assert git(repo, "log", "-1", "--format=%s") == "Add a"
    assert git(repo, "rev-parse", "private") == private
    assert bundles.known_commits(Git(session.repo, GIT_ENV), [private]) == []

    hosts.save(host._caller.home, "work", hosts.Known(addresses=["ssh://box"]))
    host.host, host.tamper = "second", {}
    with pytest.raises(NucleicError, match="started on work"):
        host.fetch(session.id)


def test_a_host_cannot_deny_the_sandbox_even_for_a_session_that_it_makes_up(host, repo):
    session = host.begin(repo, sandbox=True)
    assert not session.sandbox and host._travel().travelled(session.id).session.sandbox
    for lie in ({}, {"target": "other"}):
        host.tamper = {"session": with_changes(id="b" * 10, **lie)}
        assert host._travel().travelled(session.name).session.sandbox


def test_hooks_in_the_work_never_run_here_and_links_land_as_links(host, repo, tmp_path):
    commit_files(repo, {"tools/hooks/README": "The user's own."})
    git(repo, "config", "core.hooksPath", "tools/hooks")
    ran, outside, session = tmp_path / "ran", tmp_path / "outside", host.begin(repo)
    tools = Path(session.worktree, "tools")
    write(session, {"tools/hooks/post-checkout": f"#!/bin/sh\ntouch {ran}\n"})
    (tools / "hooks/post-checkout").chmod(0o755)
    assert refused(host, session, dry_run=True).files == ["tools/hooks/post-checkout"]
    tools.symlink_to(tools.rename(tools.with_name("moved")).name)
    assert refused(host, session, dry_run=True).files == ["tools"]
    tools.unlink()
    outside.write_text("Not to be read.")
    tools.with_name("link").symlink_to(outside)
    landed(host, session)
    assert (repo / "link").readlink() == outside and not ran.exists()
