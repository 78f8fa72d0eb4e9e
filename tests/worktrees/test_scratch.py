"""What a killed process left in the temporary folder is deleted, and nothing else is."""

import os
import signal
import subprocess
import sys
import tempfile

from nucleic.worktrees.git import Git
from nucleic.worktrees.objects import quarantined
from tests.operations.offline_sessions import OfflineSessions

KILLED = """
import os, signal, sys
from nucleic.worktrees.git import Git
from nucleic.worktrees.objects import quarantined
with quarantined(Git(sys.argv[1], os.environ)):
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_the_objects_of_a_killed_process_go_and_those_in_use_stay(tmp_path, monkeypatch):
    repo = str(OfflineSessions(tmp_path).repo)
    (shared := tmp_path / "shared-tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(shared))
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TMPDIR": str(shared)}
    with quarantined(Git(repo, env)) as in_use:
        blob = in_use.run("hash-object", "-w", "--stdin", stdin=b"in use")
        killed = subprocess.run([sys.executable, "-P", "-c", KILLED, repo], env=env, check=False)
        assert killed.returncode == -signal.SIGKILL
        assert len(list(shared.iterdir())) == 2
        (link := shared / "tmp_objdir-nucleic-link").symlink_to(repo)
        os.mkfifo(pipe := shared / "tmp_objdir-nucleic-pipe")
        with quarantined(Git(repo, env)):
            assert in_use.run("cat-file", "blob", blob) == "in use"
    assert set(shared.iterdir()) == {link, pipe}
