"""`pr` pushes the real work, and never replaces commits that someone else pushed."""

import shutil

import pytest

from nucleic.api import Client, NucleicError
from tests.operations.offline_sessions import OfflineSessions
from tests.support.files import program, write
from tests.support.repositories import GIT_ENV, commit_files, git

URL = "https://example.invalid/pull/1"
GH = f"""
case $2 in
view) test -e "$0.args" && echo '{{"url": "{URL}", "state": "OPEN"}}';;
create) case "$*" in *--bad*) echo unknown flag >&2; exit 1;; esac
    printf '%s\\n' "$@" >> "$0.args"; echo {URL};;
esac"""


def test_a_pull_request_is_opened_once_and_then_updated(tmp_path):
    offline, tools, remote = OfflineSessions(tmp_path), tmp_path / "bin", tmp_path / "remote.git"
    worktree = offline.session("one")
    tools.mkdir()
    (tools / "git").symlink_to(shutil.which("git"))
    client = Client(offline.home.root, env=GIT_ENV | {"PATH": str(tools)})
    with pytest.raises(NucleicError, match="has no remote"):
        client.pull_request("one")
    git(tmp_path, "init", "--quiet", "--bare", remote)
    git(offline.repo, "remote", "add", "hub", remote)
    with pytest.raises(NucleicError, match="changed no file"):
        client.pull_request("one")

    git(worktree, "switch", "--quiet", "--detach")
    commit_files(worktree, {"new": "1"}, "Add $(new)")
    without_gh = client.pull_request("one")
    assert without_gh.outcome == "pushed" and "install gh" in without_gh.fix
    assert git(remote, "rev-parse", "nucleic/one") == git(worktree, "rev-parse", "HEAD")
    program(tools / "gh", GH)
    with pytest.raises(NucleicError, match="unknown flag"):
        client.pull_request("one", gh_args=["--bad"])
    opened = client.pull_request("one", gh_args=["--draft"])
    assert (opened.outcome, opened.url) == ("opened", URL)

    git(worktree, "commit", "--quiet", "--amend", "--message", "Rewritten")
    write(worktree, {"loose": "2"})
    assert client.pull_request("one").outcome == "updated"
    assert git(remote, "show", "nucleic/one:loose") == "2"
    arguments = "pr|create|--head|nucleic/one|--base|trunk|--title|Add $(new)|--body||--draft|"
    assert (tools / "gh.args").read_text().replace("\n", "|") == arguments

    theirs = git(remote, "commit-tree", "-p", "nucleic/one", "-m", "Theirs", "nucleic/one^{tree}")
    git(remote, "update-ref", "refs/heads/nucleic/one", theirs)
    git(worktree, "commit", "--quiet", "--amend", "--message", "Rewritten again")
    write(worktree, {"later": "3"})
    with pytest.raises(NucleicError, match="commits from elsewhere"):
        client.pull_request("one")
    assert git(remote, "rev-parse", "nucleic/one") == theirs
    assert git(worktree, "status", "--porcelain") == "?? later"
