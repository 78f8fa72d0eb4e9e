"""A throwaway home and repository that share nothing with the user's own."""

import contextlib
import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from nucleic.api import Client, NucleicError
from nucleic.cli.demo import agents
from nucleic.sync import Remotes

_SHORT_PATH_BYTES_MAX = 60  # A socket's path must fit beneath it.
_TO_START_PYTHON = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


class TemporaryHome:
    def __init__(self, root: Path, runtime: Path) -> None:
        self.root = root
        self.runtime = runtime
        self.repo = root / "shop"
        self.cues = root / "cues"
        self._env = {name: os.environ[name] for name in _TO_START_PYTHON if name in os.environ} | {
            "HOME": str(root),
            "TMPDIR": str(root),
            "PATH": str(root / "bin"),  # Holds git and python alone, so no real agent is found.
            "PYTHONUSERBASE": site.getuserbase(),
            "GIT_CONFIG_NOSYSTEM": "1",
            "NUCLEIC_HOME": str(root / "home"),
            "NUCLEIC_RUNTIME_DIR": str(runtime),
            "NUCLEIC_FAKE_SCRIPTS": str(root / "scripts.json"),
        }
        self.client = Client(env=self._env)
        self.remotes = Remotes(env=self._env)

    def populate(self) -> None:
        for folder in ("bin", "home", "cues", "shop"):
            (self.root / folder).mkdir()
        (self.root / "bin" / "git").symlink_to(_find_git())
        (self.root / "bin" / "python").symlink_to(os.path.realpath(sys.executable))
        (self.root / "home" / "config.toml").write_text(_config(), encoding="utf-8")
        scripts = {part.prompt: part.script(self.cues) for part in agents.PARTS}
        scripts[agents.CONTINUATION_KEY] = agents.CONTINUATION_SCRIPT
        scripts[agents.FIX_KEY] = agents.FIX_SCRIPT
        (self.root / ".gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.com\n")
        self.write_scripts(scripts)
        for name, text in agents.FILES.items():
            (self.repo / name).write_text(text)
        self.git("init", "--initial-branch=main")
        self.git("add", ".")
        self.git("commit", "-m", "Shop")

    def write_scripts(self, scripts: dict[str, str]) -> None:
        """Saves the agents' scripts. A prompt runs the script of the first key that it contains."""
        (self.root / "scripts.json").write_text(json.dumps(scripts))

    def git(self, *arguments: str) -> str:
        done = subprocess.run(
            ["git", *arguments],
            cwd=self.repo,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            message = f"The demo's repository could not be used: {done.stderr.strip()}"
            raise NucleicError("git_failed", message, "check that git works: git --version")
        return done.stdout


@contextlib.contextmanager
def sandbox() -> Iterator[TemporaryHome]:
    """Yields a temporary home. On exit its service is stopped and its folders are removed."""
    with contextlib.ExitStack() as stack:
        root = runtime = _temporary_folder(stack, None)
        if len(os.fsencode(root)) > _SHORT_PATH_BYTES_MAX:
            runtime = _temporary_folder(stack, "/tmp")
        # The service inherits this, and a step that its stop cuts off leaves temporary files.
        stack.callback(os.environ.update, TMPDIR=tempfile.gettempdir())
        os.environ["TMPDIR"] = str(root)
        box = TemporaryHome(root, runtime)
        box.populate()
        stack.callback(box.client.stop_service)
        yield box


def _temporary_folder(stack: contextlib.ExitStack, parent: str | None) -> Path:
    folder = tempfile.TemporaryDirectory(prefix="nucleic-demo-", dir=parent)
    return Path(stack.enter_context(folder)).resolve()


def _find_git() -> str:
    if found := shutil.which("git"):
        return os.path.abspath(found)
    raise NucleicError("git_not_found", "The demo needs git, which is not on PATH.", "install git")


def _config() -> str:
    tables = []
    for agent in ("claude", "codex"):
        command = [sys.executable, "-m", f"nucleic.fake_clis.{agent}"]
        tables.append(f"[agents.{agent}]\ncommand = {json.dumps(command, ensure_ascii=False)}\n")
    return "\n".join(tables)
