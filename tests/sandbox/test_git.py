"""Git inside a sandbox, and Nucleic's own git work on a sandboxed session."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from nucleic.api import Client, NucleicError
from tests.operations.review.offline_reviews import OfflineReviews
from tests.support.files import files_holding, numbered, program, write
from tests.support.repositories import GIT_ENV, commit_files, git, make_repository
from tests.support.sandboxes import configure_sandbox, output_of, require_sandbox, run_sandboxed
from tests.support.tools import tool

pytestmark = pytest.mark.long


@pytest.fixture
def offline(tmp_path, monkeypatch):
    require_sandbox()
    made = OfflineReviews(tmp_path.resolve(), monkeypatch)
    made.is_sandboxed = True
    return made


def landed(nucleic, session, **options):
    [result] = nucleic.client.merge(session.id, **options)
    assert result.outcome == "landed", result
    return git(nucleic.repo, "ls-tree", "-r", "--name-only", "trunk").split()


def test_a_day_of_work(nucleic):
    repo, client = nucleic.repo, nucleic.client
    commit_files(repo, {"a.txt": numbered(), ".gitignore": "built\n"})
    configure_sandbox(nucleic, f'[repos."{repo}"]\nsetup = "touch built"\ncheck = "test -e built"')
    session = nucleic.settle(
        run_sandboxed(nucleic, "RUN: echo 1 > one; git add one; git commit -m One")
    )
    worktree = Path(session.worktree)
    assert session.sandbox and git(repo, "log", "-1", "--format=%s", session.branch) == "One"

    commit_files(repo, {"theirs": "new\n"}, "Theirs")
    assert client.session(session.id).behind == 1
    steps = "echo 2 >> one; git stash -q; git rebase -q trunk; git stash pop -q"
    said = output_of(nucleic, session, f"{steps}; git log --format=%s -2; git status --short")
    assert said.split() == ["One", "Theirs", "M", "one"]
    assert client.session(session.id).behind == 0
    nucleic.ask(session, "WRITE: mistake oops")
    client.rewind(session.id, 2)
    assert [file.path for file in client.diff(session.id).files] == ["one"]

    fork = nucleic.settle(client.fork(session.id, "WRITE: a.txt fork"))
    assert fork.sandbox and Path(fork.worktree, "one").read_text() == "1\n2\n"
    assert "No such file" in output_of(nucleic, fork, f"cat {worktree}/one")
    nucleic.ask(session, "WRITE: a.txt session")
    assert [found.files for found in client.conflicts()] == [["a.txt"]]
    assert "one" in landed(nucleic, session)

    [handed] = client.update(fork.id, fix=True)
    assert handed.handed_over and nucleic.settle(fork)
    assert "UU a.txt" in output_of(nucleic, fork, "git status --short")
    nucleic.ask(fork, "RUN: echo both > a.txt; git commit -qam Resolve")
    landed(nucleic, fork, strategy="merge")
    assert (repo / "a.txt").read_text() == "both\n"
    client.remove(fork.id)
    assert [each.name for each in (worktree.parent / ".sandboxes").iterdir()] == [worktree.name]


def test_nothing_is_lost_by_a_removal_a_deleted_worktree_or_a_move(nucleic):
    configure_sandbox(nucleic)
    client = nucleic.client
    aside = (
        "echo stashed > s; git add s; git stash; git switch -c try; git commit --allow-empty -m Try"
    )
    side = f"{aside}; echo tried > t; git add t; git commit -m Tried; git switch -"
    session = nucleic.settle(
        run_sandboxed(nucleic, f"RUN: {side}; mkdir ~/.cache; touch ~/.cache/x")
    )
    with pytest.raises(NucleicError, match="neither landed nor been pushed"):
        client.remove(session.id)

    nucleic.ask(session, "WRITE: draft kept")
    nucleic.until_marked(session)  # Starting a sandbox for git would put a mount point back.
    shutil.rmtree(session.worktree)
    client.resume(session.id)
    assert output_of(nucleic, session, "cat draft; git show try:t").split() == ["kept", "tried"]

    moved = nucleic.repo.rename(nucleic.root / "moved")
    client.repair(repo=moved)
    assert output_of(nucleic, session, "git log --format=%s").split() == ["Start"]

    removal = client.remove(session.id, force=True)
    rescued = git(moved, "log", "--format=%s", removal.rescue_ref)
    assert "Tried" in rescued and "WIP on" in rescued
    assert not (nucleic.folder(session) / "sandbox/home/.cache").exists()
    restored = client.restore(session.id)
    client.resume(session.id)
    said = output_of(nucleic, restored, f"cat draft {moved}/README.md")
    assert restored.sandbox and "kept\n" in said and "README.md: No such file" in said


def test_submodules_large_files_secrets_and_hooks(nucleic):
    repo, log = nucleic.repo, "git log -1 --format=%B"
    for name in ("git-lfs", "git-crypt"):
        (nucleic.root / "bin" / name).symlink_to(tool(name))
    library = make_repository(nucleic.root / "library")
    script = f"""
        git lfs install --local; git lfs track '*.bin'; git-crypt init
        echo 'secret filter=git-crypt diff=git-crypt' >> .gitattributes
        echo plain-text-of-a-secret-file > secret; echo old > old.bin
        git -c protocol.file.allow=always submodule add {library} lib; git add .; git commit -m More
        git remote add origin https://ada:word@example.invalid/repo; echo '*.tmp' > ~/ignore
        git config --global core.excludesFile '~/ignore'"""
    subprocess.run(
        ["sh", "-ec", script], cwd=repo, env=nucleic.env, check=True, capture_output=True
    )
    program(nucleic.root / "commit-msg", 'printf "\\nHooked\\n" >> "$1"')
    (repo / ".git/hooks/commit-msg").symlink_to("../../../commit-msg")
    configure_sandbox(
        nucleic,
        f'[repos."{repo}"]\nsetup = "git submodule update --init"\n'
        'check = "grep new new.bin && cat lib/README.md"',
    )
    session = nucleic.settle(run_sandboxed(nucleic, "hello"))
    assert nucleic.notice_codes(session) == []
    edit = "echo new > new.bin; echo changed >> secret; touch x.tmp; git add .; git commit -qm Edit"
    said = output_of(
        nucleic, session, f"{edit}; cat old.bin secret; {log}; git remote get-url origin"
    )
    assert said.split() == [
        "old",
        "plain-text-of-a-secret-file",
        "changed",
        "Edit",
        "Hooked",
        "https://example.invalid/repo",
    ]
    assert "+changed" in nucleic.client.diff(session.id, binary=False).patch
    assert "x.tmp" not in landed(nucleic, session)
    assert [(repo / name).read_text() for name in ("new.bin", "secret")] == [
        "new\n",
        "plain-text-of-a-secret-file\nchanged\n",
    ]
    assert git(repo, "cat-file", "-s", "trunk:new.bin") != "4"
    assert b"changed" not in subprocess.check_output(["git", "show", "trunk:secret"], cwd=repo)

    nucleic.ask(session, "RUN: git -C lib commit --allow-empty -m Inner")
    removal = nucleic.client.remove(session.id, force=True)
    assert git(Path(removal.rescue_folder, "files/lib"), "log", "-1", "--format=%s") == "Inner"


def test_a_pull_request_is_pushed_from_the_users_checkout(offline):
    remote = offline.root / "remote.git"
    git(offline.root, "clone", "--quiet", "--bare", offline.repo, remote)
    git(offline.repo, "remote", "add", "origin", remote)
    git(offline.repo, "fetch", "--quiet")
    program(offline.repo / ".git/hooks/pre-push", f"pwd > {offline.root}/pushed-from")
    write(offline.started("one"), {"new": "work\n"})
    program(offline.root / "bin/gh", "echo https://example.invalid/pull/1")
    env = GIT_ENV | {"PATH": f"{offline.root}/bin:{GIT_ENV['PATH']}"}
    Client(offline.home.root, env=env).pull_request("one", message="Work")
    assert git(remote, "show", "nucleic/one:new") == "work"
    assert (offline.root / "pushed-from").read_text() == f"{offline.repo}\n"


@pytest.mark.parametrize("strategy", ["squash", "rebase"])
def test_what_lands_is_signed_outside(offline, strategy):
    key = offline.root / "key"
    subprocess.run([tool("ssh-keygen"), "-qN", "", "-t", "ed25519", "-f", key], check=True)
    for setting in (("gpg.format", "ssh"), ("user.signingKey", key), ("commit.gpgSign", "true")):
        git(offline.repo, "config", *setting)
    worktree = offline.started("one")
    for name in ("first", "second"):
        commit_files(worktree, {name: "work\n"}, name)
    commit_files(offline.repo, {"theirs": "new\n"})
    before = git(offline.repo, "rev-parse", "trunk")
    offline.merge("one", strategy=strategy)
    commits = git(offline.repo, "rev-list", f"{before}..trunk").split()
    assert len(commits) == (2 if strategy == "rebase" else 1)
    assert all("SSH SIGNATURE" in git(offline.repo, "cat-file", "commit", c) for c in commits)
    assert (offline.repo / "first").exists() and (offline.repo / "second").exists()


def test_only_what_could_be_reviewed_lands(offline):
    program(offline.repo / ".git/hooks/pre-commit", "sh lint.sh")
    lint = "test $(git branch --show-current) != trunk || { echo late > unseen; git add unseen; }"
    write(offline.started("one"), {"lint.sh": lint})
    [result] = offline.client.merge("one")
    assert (result.code, result.files) == ("commit_failed", ["unseen"])
    assert not (offline.repo / "lint.sh").exists()


def test_a_replaced_object_or_a_moved_copy_of_the_target_hides_nothing(offline):
    worktree = offline.started("one")
    commit_files(worktree, {"harmful": "code\n"})
    git(worktree, "branch", "--force", "trunk", "HEAD")
    git(worktree, "replace", "HEAD:harmful", "HEAD:dir/b.txt")
    assert "+code" in offline.client.diff("one").patch
    assert git(offline.repo, "log", "-1", "--format=%s", "trunk") == "More"
    assert git(offline.repo, "for-each-ref", "refs/replace") == ""


def test_a_malformed_object_is_not_taken(offline):
    worktree = offline.started("one")
    blob = bytes.fromhex(git(worktree, "rev-parse", "HEAD:a.txt"))
    write(offline.root, {"tree": b"100644 .git\0" + blob})
    tree = git(worktree, "hash-object", "-w", "--literally", "-t", "tree", offline.root / "tree")
    git(
        worktree,
        "update-ref",
        "HEAD",
        git(worktree, "commit-tree", "-p", "HEAD", "-m", "Bad", tree),
    )
    with pytest.raises(NucleicError, match="cannot be taken from its sandbox"):
        offline.client.diff("one")
    assert git(offline.repo, "rev-parse", "nucleic/one") == git(offline.repo, "rev-parse", "trunk")


@pytest.mark.parametrize("name", ["index", "MERGE_MSG", "packed-refs", "lfs/objects", "refs/tags"])
def test_a_link_in_its_git_folder_is_never_followed(offline, name):
    worktree = offline.started("one")
    private = offline.root / "private"
    write(private, {"file": f"{'0' * 40} refs/planted-secret\n"})
    link = offline.git("one").state_folder() / name
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(private if "/" in name else private / "file")
    write(worktree, {"new": "work\n"})
    (worktree / "linked").symlink_to(private / "file")
    commit_files(offline.repo, {"theirs": "new\n"})
    program(offline.repo / ".git/hooks/pre-commit", "exit 1")
    offline.client.merge("one")
    holders = {path.resolve() for path in files_holding("planted-secret", offline.root)}
    assert holders == {private / "file"}
    assert (private / "file").read_text() == f"{'0' * 40} refs/planted-secret\n"


def test_a_nested_repository_in_the_checkout_cannot_be_claimed_as_a_submodule(offline):
    private = make_repository(offline.repo / "private.log")
    worktree = offline.started("one")
    commit = git(private, "rev-parse", "HEAD")
    write(worktree, {".gitmodules": '[submodule "p"]\npath = private.log\nurl = /nowhere\n'})
    (worktree / "private.log").mkdir()
    git(worktree, "update-index", "--add", "--cacheinfo", f"160000,{commit},private.log")
    offline.configure(check="! cat private.log/README.md")
    assert offline.client.check("one").verdict == "passed"


def test_no_commit_that_the_set_up_made_lands(offline):
    program(offline.repo / ".git/hooks/pre-commit", "true")
    write(offline.started("one"), {"new": "work\n"})
    offline.configure(setup="git update-ref HEAD $(git commit-tree -p HEAD -m Extra HEAD:dir)")
    [result] = offline.client.merge("one")
    assert result.code == "commit_failed" and "history" in result.message


def test_work_lands_on_a_sandboxed_branch_only_through_its_sandbox(offline):
    below = offline.started("below")
    write(offline.started("above"), {"new": "work\n"})
    git(below, "switch", "--quiet", "--detach")
    offline.checkpoint("below", 1)
    [result] = offline.client.merge("above", into="nucleic/below")
    assert result.code == "target_busy"
    git(below, "switch", "--quiet", "nucleic/below")
    offline.merge("above", into="nucleic/below")
    assert (below / "new").exists() and git(offline.repo, "show", "nucleic/below:new") == "work"


def test_side_work_and_the_link_outlast_the_users_own_git_commands(offline):
    git(offline.repo, "switch", "--quiet", "-c", "feature")
    commit_files(offline.repo, {"borrowed": "theirs\n"})
    git(offline.repo, "switch", "--quiet", "trunk")
    worktree = offline.started("one")
    git(worktree, "branch", "side", "feature")
    offline.checkpoint("one", 1)
    git(offline.repo, "branch", "--delete", "--force", "feature")
    git(offline.repo, "reflog", "expire", "--expire=now", "--all")
    git(offline.repo, "gc", "--quiet", "--prune=now")
    git(offline.repo, "worktree", "repair")
    write(worktree, {"new": "work\n"})
    assert list(offline.changed("one")) == ["new"]
    assert git(worktree, "show", "side:borrowed") == "theirs"
    # A new config file would not be read-only in a sandbox that is running.
    with pytest.raises(AssertionError, match="could not lock"):
        git(worktree, "config", "branch.side.remote", "origin")


def test_hooks_in_the_tree_run_only_inside(offline):
    git(offline.repo, "config", "core.hooksPath", ".hooks")
    worktree = offline.started("one")
    program(worktree / ".hooks/post-index-change", "touch ran")
    git(worktree, "add", ".hooks")
    assert not (worktree / "ran").exists()
    offline.git("one").run("reset", "--quiet")
    assert (worktree / "ran").exists()


def test_a_pipe_in_place_of_a_secret_holds_nothing_up(offline):
    (offline.repo / ".git/git-crypt").mkdir()
    commit_files(offline.repo, {".gitattributes": "a.txt filter=git-crypt\n"})
    worktree = offline.started("one")
    (worktree / "a.txt").unlink()
    os.mkfifo(worktree / "a.txt")
    assert offline.changed("one") == {}
