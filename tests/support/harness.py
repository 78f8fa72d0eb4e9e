"""A disposable machine for one test: a home, a repository, a runtime folder and the service."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import psutil

from nucleic.api import Client, NucleicError
from nucleic.processes.identity import Identity
from nucleic.processes.system import variable
from nucleic.supervisor import control
from tests.support.real_agents import GIT_CONFIG, TOOLS
from tests.support.repositories import make_repository
from tests.support.stand_in_agents import stand_in
from tests.support.waiting import PATIENCE_S, until

SCRIPTS = Path(sys.executable).parent
SERVICE_READY_S = 15


class BrokenHarness(Exception):
    """No test could pass, so the run ends once with the cause."""


def is_alive(pid):
    return Identity.of(pid) is not None


def is_failure(line):
    """A verbose line may quote anything, so only its head counts."""
    return '"level":"ERROR"' in line[:60] if line.startswith("{") else "Traceback" in line


class Harness:
    """`claude` and `codex` on its PATH are the stand-ins, unless `env` brings the real ones."""

    def __init__(self, root, env=None, home_name="nucleic"):
        self.root = root
        self.home = root / home_name
        self.repo = make_repository(root / "repo")
        self.runtime_base = root / "run"
        self.env = dict(env or self._stand_ins())
        self.env |= {"NUCLEIC_HOME": str(self.home), "NUCLEIC_RUNTIME_DIR": str(self.runtime_base)}
        if "LD_LIBRARY_PATH" in os.environ:
            self.env["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
        self.configure("")
        self.expected_failure = None  # The type of an exception that the test brings about.
        self.notices = []
        self.client = self.client_with()
        self._gates = itertools.count()

    def client_with(self, **env):
        return Client(env=self.env | env, on_notice=self.notices.append)

    def configure(self, toml, spare=True):
        """A plain `RUN: touch` is asked."""
        toml = f'approve = "ask"\nspare_worker = {json.dumps(spare)}\n{toml}'
        self.home.mkdir(0o700, parents=True, exist_ok=True)
        draft = self.home / "config.draft"
        draft.write_text(toml)
        draft.replace(self.home / "config.toml")

    def start_service(self):
        """Through the client, which saves each test the start of one more Python."""
        if not (SCRIPTS / "nucleic").exists():
            raise BrokenHarness(f"{SCRIPTS} has no nucleic command; run: make setup")
        try:
            with mock.patch.object(control, "START_TIMEOUT_S", SERVICE_READY_S):
                self.client.start_service()
        except NucleicError as error:
            raise BrokenHarness(f"{error}\n{self.logs()}") from None

    # The installed command.

    def argv(self, *args):
        return [str(SCRIPTS / "nucleic"), *map(str, args)]

    def cli(self, *args, code=0, stdin=b"", env=None, cwd=None, timeout=PATIENCE_S):
        """Runs `nucleic` with no terminal and checks its exit code, unless `code` is None."""
        done = subprocess.run(
            self.argv(*args),
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            env=self.env | (env or {}),
            cwd=cwd or self.repo,
            capture_output=True,
            timeout=timeout,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert code in (None, done.returncode), f"{args}: {done.returncode}\n{done.stderr}"
        return done

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options).stdout)

    # The same through the public client, which is much quicker.

    def run(self, script, agent="claude", **options):
        return self.client.run(script, agent=agent, **{"repo": self.repo} | options)

    def show(self, session):
        return self.client.session(session.id)

    def settle(self, session, status="idle"):
        """Waits as `nucleic wait` does, and checks where it ends."""
        [now] = self.client.wait(session.id, timeout_s=PATIENCE_S)
        assert now.status == status, now
        return now

    def ask(self, session, script):
        """One more turn. Returns its reply."""
        self.client.send(session.id, script)
        self.settle(session)
        return self.client.reply(session.id)

    def until(self, session, condition):
        def check():
            now = self.show(session)
            return now if condition(now) else None

        return until(check, lambda: f"a change in {self.show(session)}")

    def events(self, session, kind=None):
        rows = (json.loads(record.line) for record in self.client.events(session.id))
        return [row for row in rows if kind in (None, row["kind"])]

    def until_event(self, session, kind, count=1):
        def check():
            rows = self.events(session, kind)
            return rows[count - 1] if len(rows) >= count else None

        return until(check, lambda: f"{kind} #{count} in {self.show(session)}")

    def until_marked(self, session):
        """Waits until the conflict marks are up to date with the session's last checkpoint."""
        until(lambda: not (self.folder(session) / "marks-due").exists(), "the conflict marks")

    def notice_codes(self, session):
        return [row["code"] for row in self.events(session, "notice")]

    def approval(self, session):
        self.settle(session, "waiting")
        return self.client.approvals(session.id)[0]

    def folder(self, session):
        return self.home / "sessions" / session.id

    # The stand-in agents.

    def gate(self):
        """A path for a `HOLD:` step. Touch it to let the turn go on."""
        return self.root / f"gate-{next(self._gates)}"

    def until_holding(self, gate):
        until(lambda: any(row["path"] == str(gate) for row in self.acts("holding")), f"HOLD {gate}")

    def acts(self, event, session=None):
        """What the stand-ins really did, by their own account."""
        files = (self.root / "journal").glob("*.ndjson")
        rows = [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]
        mine = (row for row in rows if session is None or row["cwd"] == session.worktree)
        return sorted((row for row in mine if row["event"] == event), key=lambda row: row["time"])

    def prompts_received(self, session):
        return [row["text"] for row in self.acts("prompt", session)]

    # Processes.

    def processes(self):
        """All that descend from this harness: they alone have its HOME, or a sandbox's in it."""

        def is_ours(home):
            return home == self.env["HOME"] or home.startswith(f"{self.home}/sessions/")

        pids = [pid for pid in psutil.pids() if is_ours(variable(pid, "HOME") or "")]
        return [process for pid in pids if (process := Identity.of(pid))]

    def signal(self, pid, number=signal.SIGKILL):
        [process] = [process for process in self.processes() if process.pid == pid]
        process.signal(number)
        if number == signal.SIGKILL:
            assert process.wait(PATIENCE_S)

    def logs(self):
        files = sorted((self.home / "logs").glob("*.log"))
        return "\n".join(f"--- {file.name}\n{file.read_text()[-3000:]}" for file in files)

    def close(self):
        """Stops the service, and returns what was wrong afterwards."""
        faults = []
        try:
            self.client.stop_service()
            until(lambda: not self.processes(), self._describe_processes, patience_s=10)
        except Exception as error:
            faults.append(f"{error!r}")
        for process in self.processes():
            process.signal(signal.SIGKILL)
        faults += [f"socket left: {p}" for p in self.runtime_base.glob("*/*") if p.is_socket()]
        return faults + self.logged_failures()

    def of_each_process(self, read):
        """Returns what `read` gives for each process, and leaves out any that has just ended."""
        found = {}
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                found[process] = read(psutil.Process(process.pid))
        return found

    def logged_failures(self):
        logged = (file.read_text() for file in (self.home / "logs").glob("*.log"))
        lines = (line for text in logged for line in text.splitlines())
        lines = (line for line in lines if f'"type":"{self.expected_failure}"' not in line)
        return [f"logged: {line}" for line in lines if is_failure(line)]

    def _describe_processes(self):
        return f"processes to end: {self.of_each_process(psutil.Process.cmdline)}"

    def _stand_ins(self):
        bin_folder, user_home = self.root / "bin", self.root / "home"
        for folder in (bin_folder, user_home, self.root / "journal"):
            folder.mkdir()
        for tool in TOOLS:
            if found := shutil.which(tool):
                (bin_folder / tool).symlink_to(found)
        for agent in ("claude", "codex"):
            (bin_folder / agent).symlink_to(stand_in(agent))
        (user_home / ".gitconfig").write_text(GIT_CONFIG)
        return {
            "PATH": str(bin_folder),
            "HOME": str(user_home),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "NUCLEIC_FAKE_JOURNAL": str(self.root / "journal"),
        }
