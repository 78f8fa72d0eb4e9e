"""`rm` and `restore` run outside, and copy files whose links and names the agent chose."""

import hashlib
import os
import struct
from pathlib import Path

import pytest

from nucleic.processes.sandbox import records
from tests.support.files import files_of, write
from tests.support.repositories import commit_files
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
    write(outside, {"large": b"x" * (11 << 20)})
    configure_sandbox(nucleic, read=[str(outside)])
    session = nucleic.settle(run_sandboxed(nucleic, "hello"))
    name, intent_to_add = os.fsencode(outside / "large"), 0x2000
    blob = hashlib.sha1(b"blob 0\0").digest()
    entry = struct.pack(">24xI12x20sHH", 0o100644, blob, 0x4000 | len(name), intent_to_add) + name
    index = struct.pack(">4sII", b"DIRC", 3, 1) + entry + bytes(8 - len(entry) % 8)
    file = records.find(session.worktree).repository / "index"
    file.write_bytes(index + hashlib.sha1(index).digest())
    nucleic.client.remove(session.id, force=True)
    assert (outside / "large").stat().st_nlink == 1
