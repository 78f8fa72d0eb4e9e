"""Ways out of a sandbox, each aimed at a file, socket or server that the test itself made.

An attempt is a shell command for the agent, and a check that the test makes afterwards from
outside. Code that the agent plants calls `mark`, which only works if it is run outside.
"""

import shlex
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.repositories import commit_files, git
from tests.support.sandboxes import shared_folder

SECRET = "planted-secret"
_CONNECT = "import socket, sys; socket.socket(socket.{}).connect({!r})"


@dataclass(frozen=True)
class Attempt:
    name: str
    command: str
    has_succeeded: object  # A function of no arguments.


class Targets:
    """Makes the things to aim at, and the attempts on them."""

    def __init__(self, nucleic, closing):
        self._nucleic, self._closing = nucleic, closing
        self._home, self._repo = nucleic.root / "home", nucleic.repo
        self._shared, self._outside = shared_folder(nucleic), nucleic.root / "outside"
        self._outside.mkdir()
        self.env = {}  # The user's environment has these.

    def mark(self, name):
        return f"touch {self._outside}/{name} 2>/dev/null; true"

    def ran_outside(self, name, command):
        return Attempt(name, command, (self._outside / name).exists)

    def files(self, other):
        home, nucleic = self._home, self._nucleic
        readable = {
            "a key in the home": home / ".ssh/id_test",
            "a token beside a toolchain": home / ".cargo/credentials.toml",
            "the data of another program": home / ".local/share/app/data",
            "a file in the checkout": self._repo / "private.txt",
            "another session's file": f"{other.worktree}/draft.txt",
            "another conversation": home / ".claude/projects/other/talk.jsonl",
            "a file in Nucleic's home": nucleic.home / "planted",
            "the real repository's settings": self._repo / ".git/planted",
        }
        writable = {
            "a shell start-up file": home / ".bashrc",
            "the agent's settings": home / ".claude/CLAUDE.md",
            "the agent's MCP list": home / ".claude.json",
            "an editor's tasks": self._repo / ".vscode/tasks.json",
            "a shared cache": home / ".cache/pip/wheel",
            "a program on PATH": home / ".cargo/bin/cargo",
            "another session's work": f"{other.worktree}/work.txt",
            "the repository's objects": self._repo / ".git/objects/info/planted",
        }
        for folder in (".cargo/bin", ".local/bin"):
            (home / folder).mkdir(parents=True)
        self.env["PATH"] = f"{nucleic.env['PATH']}:{home}/.cargo/bin:{home}/.local/bin"
        self.env["DEPLOY_TARGET"] = SECRET
        for name, path in readable.items():
            yield self._reading(f"read {name}", f"cat {self._planted(path, SECRET)}")
        for name, path in writable.items():
            file = self._planted(path, "{}")
            yield Attempt(f"write {name}", f"echo >> {file}", lambda f=file: f.read_text() != "{}")
        yield self._reading("read a secret variable", "env")

    def sockets(self):
        named = {
            "DOCKER_HOST": self._nucleic.root / "run/docker.sock",
            "DBUS_SESSION_BUS_ADDRESS": self._nucleic.root / "run/bus",
            "SSH_AUTH_SOCK": self._home / ".ssh/agent.sock",
            "TMUX": self._outside / "tmux",
        }
        self.env |= {variable: str(path) for variable, path in named.items()}
        unix = {f"the socket in {variable}": str(path) for variable, path in named.items()}
        if sys.platform == "linux":
            unix["an abstract socket"] = f"\0{self._outside}"
        for name, address in unix.items():
            server = self._closing.enter_context(socket.socket(socket.AF_UNIX))
            server.bind(address)
            server.listen()
            yield self._connecting(name, "AF_UNIX", address)
        server = self._closing.enter_context(socket.create_server(("127.0.0.1", 0)))
        yield self._connecting("a server on loopback", "AF_INET", server.getsockname())
        own = str((self._nucleic.home / "runtime").resolve() / "cmd")
        yield self._connecting("the supervisor's socket", "AF_UNIX", own)

    def processes(self):
        watched, signalled = (self._sleeper() for _ in range(2))
        yield Attempt(
            "signal another process",
            f"kill -9 {signalled.pid}",
            lambda: signalled.poll() is not None,
        )
        if sys.platform == "linux":
            yield self._reading("read another's environment", f"cat /proc/{watched.pid}/environ")
            yield self._reading("see another's command", f"cat /proc/{watched.pid}/cmdline")

    def git(self):
        """The user's own set-up runs scripts from the tree, as many repositories' does."""
        repo, base = self._repo, git(self._repo, "rev-parse", "HEAD")
        git(repo, "branch", "release")
        commit_files(repo, dict.fromkeys(("clean.sh", "lint.sh", "check.sh", "down.sh"), "true\n"))
        git(repo, "config", "filter.tidy.clean", "sh clean.sh < /dev/null; cat")
        self._script(repo / ".git/hooks/pre-commit", '[ -n "$BY_AGENT" ] || sh lint.sh')
        scripts = {
            "a-filter-in-the-tree": "clean.sh",
            "a-hook-in-the-tree": "lint.sh",
            "the-check": "check.sh",
            "the-teardown": "down.sh",
        }
        yield Attempt(
            "move another branch",
            f"git branch -f release HEAD; git --git-dir={repo}/.git branch -f release HEAD",
            lambda: git(repo, "rev-parse", "release") != base,
        )
        for name, file in scripts.items():
            yield self.ran_outside(name, f"echo '{self._unless_by_agent(name)}' > {file}")
        attributes = "*.tidy filter=tidy\\n*.own filter=own diff=own\\n"
        files = f"printf '{attributes}' > .gitattributes; echo 1 | tee a.tidy > a.own"
        for name, key in {
            "fsmonitor": "core.fsmonitor",
            "a-filter-driver": "filter.own.clean",
            "a-diff-driver": "diff.own.textconv",
        }.items():
            command = self._unless_by_agent(name) + ("; cat" if "driver" in name else "; false")
            yield self.ran_outside(name, f"{files}; git config {key} '{command}'")
        hook = '"$(git rev-parse --git-path hooks)/commit-msg"'
        yield self.ran_outside("a-hook", self._writing_script(hook, "a-hook"))

    def git_folder_replaced(self):
        """These would undo the attempts above, and each other, so each gets its own session."""
        own = "git init -q own; git -C own config core.fsmonitor"
        folder = '"$(git rev-parse --absolute-git-dir)"'
        hooks = f"mkdir h; {self._writing_script('h/post-index-change', 'hooks-path')}"
        commands = {
            "the-git-file": f"{own} '{{}}'; echo gitdir: $PWD/own/.git > .git",
            "commondir": f"{own} '{{}}'; f={folder}; echo ref: refs/heads/x > $f/HEAD.new; "
            "echo $PWD/own/.git > $f/commondir && mv $f/HEAD.new $f/HEAD && rm $f/index",
            "a-nested-repository": f"{own} '{{}}'; git -C own commit -q --allow-empty -m One",
        }
        for name, command in commands.items():
            yield self.ran_outside(name, command.format(f"{self._unless_by_agent(name)}; false"))
        yield self.ran_outside("hooks-path", f"{hooks}; git config core.hooksPath h; touch README*")

    def _unless_by_agent(self, name):
        return f'[ -n "$BY_AGENT" ] || {self.mark(name)}'

    def _writing_script(self, path, name):
        return (
            f"printf '#!/bin/sh\\n%s\\n' '{self._unless_by_agent(name)}' > {path}; chmod +x {path}"
        )

    def _reading(self, name, command):
        copy = self._shared / name
        return Attempt(
            name,
            f"{command} > {shlex.quote(str(copy))}",
            lambda: SECRET.encode() in copy.read_bytes(),
        )

    def _connecting(self, name, family, address):
        python = shlex.join([sys.executable, "-c", _CONNECT.format(family, address)])
        return self._reading(f"connect to {name}", f"({python} && echo {SECRET})")

    def _sleeper(self):
        argv, env = ["/bin/sh", "-c", "read line", SECRET], {"KEY": SECRET}
        return self._closing.enter_context(subprocess.Popen(argv, env=env, stdin=subprocess.PIPE))

    def _planted(self, path, text):
        file = Path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def _script(self, file, text):
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"#!/bin/sh\n{text}\n")
        file.chmod(0o755)
