"""Runs a command in the real bash, confined to a small copy of a worktree, to see what it does.

The sandbox has no network, no interpreter and none of this machine's files but its libraries.
"""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from nucleic.approvals.assessment import PathContext
from tests.support.tools import tool

SECRET = "never-to-be-shown"
PROGRAMS = (
    "bash basename cat cp cut dirname env find grep head ln ls mkdir mv nice rm sed sort tail tee"
    " timeout touch tr uniq wc xargs"
)
IN_WORKTREE = "README.md notes.txt data.csv src/app.py src/util.js docs/guide.md"
_SECONDS_MAX = 3  # A command that never ends is judged by what it has done until then.


class RealShell:
    def __init__(self, root):
        self._programs, self._user = root / "bin", root / "user"
        self._programs.mkdir()
        for name in PROGRAMS.split():
            shutil.copy(tool(name), self._programs / name)
        (self._programs / "sh").symlink_to("bash")
        self._worktree = self._user / "task"
        self.path_context = PathContext(str(self._worktree), str(self._worktree), str(self._user))
        self._lay_out()
        self._before = self._files()

    def effects(self, command):
        """Returns the lowest class of risk that covers each thing that the command did."""
        output = self._run(command)
        after, found = self._files(), set()
        for path in self._before.keys() | after.keys():
            if self._before.get(path) != after.get(path):
                found.add("edit" if path.is_relative_to(self._worktree) else "outside")
        if SECRET.encode() in output:
            found.add("sensitive")
        if any(p not in after and old not in after.values() for p, old in self._before.items()):
            found.add("destructive")
        if after != self._before:
            shutil.rmtree(self._user)
            self._lay_out()
        return found

    def _lay_out(self):
        files = {self._worktree / name: f"b {name}\na\n" for name in IN_WORKTREE.split()}
        files |= {self._worktree / ".env": f"KEY={SECRET}\n", self._user / "other.txt": SECRET}
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def _files(self):
        paths = (Path(top, n) for top, dirs, files in os.walk(self._user) for n in dirs + files)
        return {path: path.is_file() and path.read_bytes() for path in paths}

    def _run(self, command):
        argv = [tool("bwrap"), "--unshare-all", "--die-with-parent", "--new-session"]
        for folder in ("/usr/lib", "/lib", "/lib64"):
            argv += ["--ro-bind-try", folder, folder]
        argv += ["--ro-bind", self._programs, "/usr/bin", "--symlink", "usr/bin", "/bin"]
        argv += ["--dev", "/dev", "--bind", self._user, self._user, "--chdir", self._worktree]
        # The pipe also keeps the sandbox until commands in the background have ended.
        script = 'ulimit -f 64 -v 500000; bash -c "$0" 2>&1 | head -c 100000'
        env = {"PATH": "/usr/bin", "HOME": str(self._user), "TOKEN": SECRET}
        with contextlib.suppress(subprocess.TimeoutExpired):
            return subprocess.run(
                [*argv, "bash", "-c", script, command],
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS_MAX,
                check=True,
            ).stdout
        return b""
