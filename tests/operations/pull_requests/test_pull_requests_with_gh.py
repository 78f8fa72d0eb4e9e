"""`pr` with the real gh: where the branch and the pull request go, and what gh's flags mean."""

import shutil
import subprocess

import pytest

from nucleic.api import Client, NucleicError
from tests.operations.offline_sessions import OfflineSessions
from tests.operations.pull_requests.github_server import HOST, github
from tests.support.files import program, write
from tests.support.repositories import GIT_ENV, commit_files, git

GH = shutil.which("gh")
pytestmark = pytest.mark.skipif(GH is None, reason="gh is not installed")


@pytest.fixture
def hub(tmp_path):
    with github(tmp_path) as server:
        yield server


@pytest.fixture
def offline(tmp_path, hub):
    offline, tools = OfflineSessions(tmp_path), tmp_path / "bin"
    browser = program(tools / "browser", 'echo "$1" > "$0.url"')
    (tools / "git").symlink_to(shutil.which("git"))
    (tools / "gh").symlink_to(GH)
    env = GIT_ENV | hub.env | {"PATH": str(tools), "GH_BROWSER": str(browser)}
    offline.client = Client(offline.home.root, env=env, on_notice=offline.notices.append)
    return offline


def branches(folder):
    return git(folder, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()


def refusal(offline, *args, **options):
    with pytest.raises(NucleicError) as caught:
        offline.client.pull_request("one", gh_args=args, **options)
    return caught.value


@pytest.mark.parametrize("tracked", ["origin", "upstream", None])
def test_a_fork_gets_the_branch_and_the_original_gets_the_pull_request(offline, hub, tracked):
    fork = hub.add_remote(offline.repo, "origin", "me/app", "trunk")
    original = hub.add_remote(offline.repo, "upstream", "them/app", "trunk")
    if tracked:
        git(offline.repo, "config", "branch.trunk.remote", tracked)
    worktree = offline.session("one")
    commit_files(worktree, {"new": "1"}, "- Add a cache\n\nReads were slow.")
    commit_files(worktree, {"new": "2"}, "Test the cache")

    opened = offline.client.pull_request("one")
    assert (branches(fork), branches(original)) == (["nucleic/one", "trunk"], ["trunk"])
    [pull] = hub.pulls
    assert (pull["repositoryId"], pull["headRefName"]) == ("them/app", "me:nucleic/one")
    assert pull["title"] == "- Add a cache"
    assert pull["body"] == "Reads were slow.\n\n- Test the cache"
    assert (opened.outcome, opened.url, opened.base_remote) == ("opened", pull["url"], "upstream")
    assert offline.client.pull_request("one").outcome == "updated"
    assert len(hub.pulls) == 1


@pytest.mark.parametrize("way", ["flag", "default"])
def test_the_users_choice_of_repository_comes_first(offline, hub, way):
    hub.add_remote(offline.repo, "origin", "me/app", "trunk")
    hub.add_remote(offline.repo, "upstream", "them/app", "trunk")
    offline.session("one", {"new": "1"})
    if way == "default":
        git(offline.repo, "config", "remote.origin.gh-resolved", "base")
    offline.client.pull_request("one", gh_args=["-Rme/app"] if way == "flag" else [])
    assert [(p["repositoryId"], p["headRefName"]) for p in hub.pulls] == [("me/app", "nucleic/one")]


@pytest.mark.parametrize("is_still_local", [True, False])
def test_a_deleted_target_is_named_before_anything_is_pushed(offline, hub, is_still_local):
    remote = hub.add_remote(offline.repo, "origin", "me/app", "trunk")
    git(offline.repo, "update-ref", "refs/remotes/origin/feature", "HEAD")  # From an old fetch.
    if is_still_local:
        git(offline.repo, "branch", "feature")
    worktree = offline.session("one", {"new": "1"}, target="feature")

    error = refusal(offline)
    assert (error.code, error.exit_code) == ("no_target", 5)
    assert "no branch 'feature' on origin" in error.message
    assert error.fix.startswith("nucleic pr one --into trunk")
    assert refusal(offline, into="typo").code == "no_target"
    assert (branches(remote), hub.pulls) == (["trunk"], [])
    assert git(worktree, "status", "--porcelain") == "?? new"
    assert offline.client.pull_request("one", into="trunk").base == "trunk"
    assert hub.pulls[0]["baseRefName"] == "trunk"


def test_a_target_on_the_remote_alone_will_do_and_an_open_request_outlives_it(offline, hub):
    remote = hub.add_remote(offline.repo, "origin", "me/app", "trunk", "trunk:refs/heads/feature")
    worktree = offline.session("one", {"new": "1"}, target="feature")
    assert offline.client.pull_request("one").outcome == "opened"
    assert hub.pulls[0]["baseRefName"] == "feature"
    git(remote, "branch", "-D", "feature")
    write(worktree, {"new": "2"})
    assert offline.client.pull_request("one").outcome == "updated"
    assert git(remote, "show", "nucleic/one:new") == "2"


def test_a_template_becomes_the_body(offline, hub):
    remote = hub.add_remote(offline.repo, "origin", "me/app", "trunk")
    write(offline.repo, {".github/PULL_REQUEST_TEMPLATE/bug.md": "## Cause\n"})
    commit_files(offline.session("one"), {"new": "1"}, "Fix it\n\nIt was broken.")
    assert "no pull request template 'typo.md'" in refusal(offline, "-T", "typo.md").message
    assert branches(remote) == ["trunk"]
    offline.client.pull_request("one", gh_args=["-dT", "bug.md"])
    [pull] = hub.pulls
    assert (pull["body"], pull["draft"]) == ("It was broken.\n\n## Cause", True)


def test_a_form_in_the_browser_is_not_called_a_pull_request(offline, hub):
    remote = hub.add_remote(offline.repo, "origin", "me/app", "trunk")
    offline.session("one", {"new": "1"})
    done = offline.client.pull_request("one", gh_args=["--web"])
    assert (done.outcome, hub.pulls, "browser" in done.fix) == ("pushed", [], True)
    assert f"{HOST}/me/app/compare/trunk..." in (offline.root / "bin/browser.url").read_text()
    assert "nucleic/one" in branches(remote)


def test_a_dry_run_commits_pushes_and_opens_nothing(offline, hub):
    remote = hub.add_remote(offline.repo, "origin", "me/app", "trunk")
    worktree = offline.session("one", {"new": "1"})
    if "--dry-run" in subprocess.check_output([GH, "pr", "create", "-h"], env=hub.env, text=True):
        done = offline.client.pull_request("one", gh_args=["--dry-run"])
        assert (done.outcome, "Work from one" in done.preview) == ("would_open", True)
    else:  # An older gh lacks the flag.
        assert refusal(offline, "--dry-run").message.startswith("Nothing was pushed")
    for words in (["--help"], ["--editor"], ["-F", "-"], ["--title"]):
        assert refusal(offline, *words).exit_code == 2
    assert (branches(remote), hub.pulls) == (["trunk"], [])
    assert git(worktree, "status", "--porcelain") == "?? new"
    assert offline.client.pull_request("one", gh_args=["--body", "--dry-run"]).outcome == "opened"
