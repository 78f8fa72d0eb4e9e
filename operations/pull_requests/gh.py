"""Runs GitHub's `gh` program, with no terminal."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from nucleic.processes import children
from nucleic.processes.children import Finished
from nucleic.worktrees.git import without_repository

_TIMEOUT_S = 120.0
_BROWSER_WAIT_S = 20.0


@dataclass(frozen=True)
class Gh:
    program: str
    cwd: str
    env: Mapping[str, str]

    @classmethod
    def find(cls, cwd: str, env: Mapping[str, str]) -> Self | None:
        if (program := shutil.which("gh", path=env.get("PATH", os.defpath))) is None:
            return None
        return cls(program, cwd, without_repository(env) | {"GH_PROMPT_DISABLED": "1"})

    def run(self, args: Sequence[str]) -> Finished:
        try:
            return children.run([self.program, *args], self.cwd, self.env, _TIMEOUT_S)
        except OSError as error:
            return self._not_started(error)

    def run_with_browser(self, args: Sequence[str]) -> Finished:
        """Runs a gh command that opens a browser, and kills neither program.

        Output goes to a file, because the browser would hold a pipe open. The wait is limited,
        because gh may wait for the browser.
        """
        with tempfile.TemporaryFile() as output:
            try:
                child = subprocess.Popen(
                    [self.program, *args],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    cwd=self.cwd,
                    env=self.env,
                    start_new_session=True,
                )
            except OSError as error:
                return self._not_started(error)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_BROWSER_WAIT_S)
            output.seek(0)
            return Finished(child.returncode, b"", output.read())

    def url_if_open(self, selector: Sequence[str]) -> str | None:
        """Returns the URL of the open pull request that `gh pr view` finds with these arguments."""
        viewed = self.run(["pr", "view", *selector, "--json", "url,state"])
        try:
            found = json.loads(viewed.stdout)
            return str(found["url"]) if viewed.code == 0 and found["state"] == "OPEN" else None
        except (KeyError, TypeError, ValueError):
            return None

    def _not_started(self, error: OSError) -> Finished:
        return Finished(1, b"", f"{self.program}: {error.strerror}".encode())
