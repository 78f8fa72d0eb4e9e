"""`rm` and `restore` run outside, and copy files whose links and names the agent chose."""

import hashlib
import os
from pathlib import Path

import pytest

from nucleic.processes.sandbox import records
from tests.support.files import files_of, write
from tests.support.repositories import commit_files, git
from tests.support.sandboxes import configure_sandbox, run_sandboxed


@pytest.mark.long
def test_no_link_leads_a_rescue_or_a_restore_outside(nucleic):
    outside = nucleic.root / "outside"
    write(outside, {"rc": "mine", "inner/kept": "mine"})
    before = files_of(outside)
    commit_files(nucleic.repo, {".gitignore": "*.log\n"})
    swap = f"rm -r x.log a; mkdir x.log; echo theirs > x.log/rc; ln -s {outside} a"
    configure_sandbox(nucleic, f'[repos."{nucleic.repo}"]\nteardown = "{swap}"')
    nested = "git init -q a/inner; git -C a/inner commit -q --allow-empty -m One"
    session = nucleic.settle(run_sandboxed(nucleic, f"RUN: ln -s {outside} x.log; {nested}"))
    removal = nucleic.client.remove(session.id, force=True)
    assert Path(removal.rescue_folder, "files/x.log/rc").read_text() == "theirs\n"
    restored = nucleic.client.restore(session.id)
    assert Path(restored.worktree, "a/inner/.git").is_dir()
    assert files_of(outside) == before


def test_a_path_in_the_index_cannot_name_a_file_outside(nucleic):
    outside = nucleic.root / "outside"
    write(outside, {"kept": "mine"})
    configure_sandbox(nucleic, read=[str(outside)])
    session = nucleic.settle(run_sandboxed(nucleic, "hello"))
    path, worktree = os.fsencode(outside / "kept"), Path(session.worktree)
    placeholder = worktree / ("+" * len(path))
    placeholder.touch()
    git(worktree, "add", "--intent-to-add", placeholder)
    placeholder.unlink()
    index = records.find(session.worktree).repository / "index"
    edited = index.read_bytes()[:-20].replace(placeholder.name.encode(), path)
    index.write_bytes(edited + hashlib.sha1(edited).digest())
    nucleic.client.remove(session.id, force=True)
    assert (outside / "kept").stat().st_nlink == 1
