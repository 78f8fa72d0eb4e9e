"""Sessions start, land and go in the kinds of repository that people really have."""

import os
import subprocess
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from tests.support.files import write
from tests.support.repositories import commit_files, git
from tests.support.tools import tool


def shell(nucleic, script, cwd=None):
    done = subprocess.run(
        ["sh", "-ec", script], cwd=cwd or nucleic.root, env=nucleic.env, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def put_on_path(nucleic, name):
    (nucleic.root / "bin" / name).symlink_to(tool(name))


def edited(nucleic, repo, *steps):
    script = "\n".join(f"WRITE: {step}" for step in steps)
    return nucleic.settle(nucleic.run(script, repo=repo, approve="edits"))


BARE = 'git clone -q --bare "$URL" clone/.bare; echo "gitdir: ./.bare" > clone/.git'
CLONES = {
    "single branch": 'git clone -q --single-branch "$URL" clone',
    "shallow": 'git clone -q --depth 1 "$URL" clone',
    "no blobs": 'git clone -q --filter=blob:none --single-branch "$URL" clone',
    "no trees": 'git clone -q --filter=tree:0 "$URL" clone',
    "sparse": 'git clone -q --sparse "$URL" clone',
    "a separate git folder": 'git clone -q --separate-git-dir clone.git "$URL" clone',
    "own refspec": 'git clone -q "$URL" clone; '
    "git -C clone config remote.origin.fetch '+refs/heads/*:refs/theirs/*'",
    "a negative refspec": 'git clone -q "$URL" clone; '
    "git -C clone config --add remote.origin.fetch '^refs/heads/nucleic/*'",
    "bare": 'git clone -q --bare "$URL" clone',
    "a bare layout": BARE,
    "a bare layout with a worktree": f"{BARE}; git -C clone worktree add -q trunk",
    "explicit bare repositories": "git config --global safe.bareRepository explicit; "
    'git clone -q "$URL" clone',
}


@pytest.mark.long
@pytest.mark.parametrize("kind", CLONES)
def test_work_lands_and_pushed_work_counts_as_pushed(nucleic, kind):
    commit_files(nucleic.repo, {"dir/old.txt": "old\n"})
    git(nucleic.repo, "config", "uploadpack.allowFilter", "true")
    shell(nucleic, f"URL=file://{nucleic.repo}; {CLONES[kind]}")
    clone = nucleic.root / "clone"
    session = edited(nucleic, clone, "one.txt one")
    assert [s.id for s in nucleic.client.sessions(repo=clone)] == [session.id]
    assert [file.path for file in nucleic.client.diff(session.id).files] == ["one.txt"]
    assert nucleic.client.conflicts() == []
    [merged] = nucleic.client.merge(session.id)
    assert merged.outcome == "landed", merged
    assert git(clone, "ls-tree", "-r", "--name-only", "trunk").split() == [
        *("README.md", "dir/old.txt", "one.txt")
    ]

    worktree = Path(session.worktree)
    commit_files(worktree, {"two.txt": "two"})
    with pytest.raises(NucleicError, match="neither landed nor been pushed"):
        nucleic.client.remove(session.id)
    git(worktree, "push", "--quiet", nucleic.repo, "HEAD:refs/heads/nucleic/by-hand")
    if kind in ("no trees", "sparse", "a separate git folder", "explicit bare repositories"):
        git(worktree, "fetch", "--quiet")  # These track every branch, so the remote is not asked.
    assert not nucleic.client.remove(session.id).unlanded
    assert nucleic.notices == []


def test_a_bare_layout_takes_its_settings_from_the_default_branchs_worktree(nucleic):
    commit_files(nucleic.repo, {".nucleic.toml": 'check = "false"'})
    shell(nucleic, f"URL={nucleic.repo}; {CLONES['a bare layout with a worktree']}")
    top = nucleic.root / "clone"
    nucleic.cli("trust", "--yes", cwd=top)
    session = edited(nucleic, top, "one.txt one")
    assert nucleic.client.merge(session.id)[0].outcome == "check_failed"
    assert "is bare" in nucleic.cli("run", "--no-worktree", "hi", cwd=top, code=1).stderr


def all_blobs(repo):
    """Commits are left out, since their messages quote the prompts that wrote the secrets."""
    rows = git(repo, "cat-file", "--batch-all-objects", "--batch-check").splitlines()
    names = "".join(f"{row.split()[0]}\n" for row in rows if row.split()[1] == "blob").encode()
    argv = ["git", "cat-file", "--batch"]
    return subprocess.run(argv, cwd=repo, input=names, capture_output=True, check=True).stdout


def test_git_crypt_works_and_no_object_holds_a_secret_in_clear(nucleic):
    put_on_path(nucleic, "git-crypt")
    repo = nucleic.repo
    attributes = "*.dat filter=git-crypt diff=git-crypt\n"
    write(repo, {".gitattributes": attributes, "old.dat": "first-secret\n"})
    shell(nucleic, "git crypt init; git add .; git commit -qm Keys", repo)
    # git-crypt shows nothing of a file that is shorter than its own header.
    session = edited(nucleic, repo, "new.dat second-secret-of-some-length")
    worktree = Path(session.worktree)
    assert (worktree / "old.dat").read_text() == "first-secret\n"
    assert "+second-secret-of-some-length" in nucleic.client.diff(session.id, binary=False).patch
    nucleic.ask(session, "WRITE: new.dat third-secret")
    nucleic.client.rewind(session.id, 1)
    nucleic.configure(f"[repos.'{repo}']\ncheck = 'grep second-secret-of-some-length new.dat'")
    assert nucleic.client.merge(session.id)[0].outcome == "landed"
    assert (repo / "new.dat").read_text() == "second-secret-of-some-length\n"

    shell(nucleic, "git crypt lock", repo)
    nucleic.ask(session, "WRITE: new.dat fourth-secret\nWRITE: plain.txt hello")
    assert nucleic.show(session).left_out == ["new.dat (a secret, and git-crypt is locked)"]
    nucleic.client.remove(session.id, force=True)
    assert b"hello" in all_blobs(repo) and b"-secret" not in all_blobs(repo)


def test_git_lfs_files_land_and_looking_at_a_large_one_stores_nothing(nucleic):
    put_on_path(nucleic, "git-lfs")
    repo, large = nucleic.repo, os.urandom(11 * 2**20)
    write(repo, {"old.bin": "old content"})
    shell(nucleic, "git lfs install; git lfs track '*.bin'; git add .; git commit -qm LFS", repo)
    session = edited(nucleic, repo, "small.bin small")
    worktree = Path(session.worktree)
    assert (worktree / "old.bin").read_text() == "old content"

    stored = set((repo / ".git/lfs/objects").rglob("*"))
    write(worktree, {"large.bin": large})
    nucleic.ask(session, "SAY: done")
    assert [f.path for f in nucleic.client.diff(session.id).files] == ["large.bin", "small.bin"]
    assert nucleic.client.conflicts() == []
    assert set((repo / ".git/lfs/objects").rglob("*")) == stored

    nucleic.configure(f"[repos.'{repo}']\ncheck = 'grep -x small small.bin'")
    assert nucleic.client.merge(session.id)[0].files == ["large.bin", "small.bin"]
    assert (repo / "large.bin").read_bytes() == large
    assert git(repo, "cat-file", "blob", "trunk:large.bin").startswith("version https://")
    assert nucleic.show(session).left_out == []
