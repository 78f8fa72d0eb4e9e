"""Runs an adapter against a real process, one step at a time, and notes all that passes."""

import dataclasses
import json
import os
import select
import signal
import subprocess
import tempfile
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from nucleic.adapters.base import Adapter, Launch, Output, Report
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import AgentReady, Message, TurnFinished, Usage
from tests.recording import fixture

PATIENCE_S = 60
R = TypeVar("R")


class Driver:
    """One agent process. Its output is read only while a method waits for something."""

    def __init__(self, adapter: Adapter, env: dict[str, str]) -> None:
        self.adapter = adapter
        self.reports: list[Report] = []
        self.rows: list[dict] = [{"launch": dataclasses.asdict(adapter.launch)}]
        self._passed = 0  # How many reports `until` has looked at.
        self._lines: deque[bytes] = deque()
        self._partial = b""
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it.
        self.process = subprocess.Popen(
            adapter.argv(),
            cwd=adapter.launch.cwd,
            env=adapter.environment(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            start_new_session=True,
        )
        self._called({"call": "start"}, adapter.start())

    def prompt(self, text: str) -> str:
        nonce = str(uuid.uuid4())
        row = {"call": "prompt", "text": text, "nonce": nonce}
        self._called(row, self.adapter.prompt(text, nonce))
        return nonce

    def steer(self, text: str) -> str:
        nonce = str(uuid.uuid4())
        row = {"call": "steer", "text": text, "nonce": nonce}
        self._called(row, self.adapter.steer(text, nonce))
        return nonce

    def decide(self, key: str, decision: Decision) -> None:
        stated = decision.model_dump(mode="json", exclude_defaults=True)
        row = {"call": "decide", "key": key, "decision": stated}
        self._called(row, self.adapter.decide(key, decision))

    def interrupt(self) -> None:
        self._called({"call": "interrupt"}, self.adapter.interrupt())

    def follow(self, rows: list[dict]) -> None:
        """Makes a recording's calls, each once the agent has said as much as it had then."""
        heard = 0
        for row in rows[2:]:  # `launch` and `start` have happened.
            heard += "out" in row
            while sum("out" in own for own in self.rows) < heard:
                assert self._read_line(time.monotonic() + PATIENCE_S), self._story()
            if "call" in row:
                self._called(row, fixture.call(self.adapter, row))

    def send(self, message: dict) -> None:
        """Writes to the agent behind the adapter's back."""
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def until(self, kind: type[R], matches: Callable[[R], bool] = lambda _: True) -> R:
        """The next such report after the one that this returned last."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            while self._passed < len(self.reports):
                report = self.reports[self._passed]
                self._passed += 1
                if isinstance(report, kind) and matches(report):
                    return report
            if not self._read_line(deadline):
                raise AssertionError(f"The agent left before {kind}. {self._story()}")

    def ready(self) -> AgentReady:
        return self.until(AgentReady)

    def turn(self, text: str) -> TurnFinished:
        """A whole turn that needs no approval."""
        self.prompt(text)
        return self.until(TurnFinished)

    def all(self, kind):
        """Every such report so far."""
        return [report for report in self.reports if isinstance(report, kind)]

    def said(self) -> list[str]:
        return [message.text for message in self.all(Message)]

    def tokens(self) -> tuple[int, int]:
        spent = self.all(Usage)
        return sum(each.tokens_in for each in spent), sum(each.tokens_out for each in spent)

    def finish(self) -> int:
        """Closes the agent's input, reads what is left, and gives its exit code."""
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        return self._drain()

    def exited(self) -> int:
        """Waits for an agent that leaves by itself, and records that it did."""
        code = self._drain()
        self.rows.append({"exit": code})
        return code

    def kill(self, number: int = signal.SIGKILL) -> int:
        os.killpg(self.process.pid, number)
        return self._drain()

    def stderr(self) -> str:
        size = os.fstat(self._stderr.fileno()).st_size
        return os.pread(self._stderr.fileno(), size, 0).decode(errors="replace")

    def close(self) -> None:
        if self.process.poll() is None:
            self.process.terminate()  # So that the agent ends its own commands.
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        for file in (self.process.stdin, self.process.stdout, self._stderr):
            with suppress(BrokenPipeError):
                file.close()

    def _drain(self) -> int:
        deadline = time.monotonic() + PATIENCE_S
        while self._read_line(deadline):
            pass
        return self.process.wait(PATIENCE_S)

    def _called(self, row: dict, output: Output) -> None:
        self.rows.append(row)
        self.reports += output.reports
        self.rows += [{"in": json.loads(line)} for line in output.to_agent.splitlines()]
        if output.to_agent and not self.process.stdin.closed:
            with suppress(BrokenPipeError):  # Reading will show that it has gone.
                self.process.stdin.write(output.to_agent)
                self.process.stdin.flush()

    def _read_line(self, deadline: float) -> bool:
        """Hands the adapter one more line. False once the agent has gone."""
        while not self._lines:
            if time.monotonic() > deadline:
                raise AssertionError(f"Waited {PATIENCE_S} s for the agent. {self._story()}")
            gone = self.process.poll() is not None  # A child of its may still hold the pipe.
            if select.select([self.process.stdout], [], [], 0 if gone else 0.05)[0]:
                if not (chunk := os.read(self.process.stdout.fileno(), 1 << 20)):
                    return False
                *whole, self._partial = (self._partial + chunk).split(b"\n")
                self._lines += whole
            elif gone:
                return False
        line = self._lines.popleft()
        try:
            row = {"out": json.loads(line)}
        except ValueError:
            row = {"out": line.decode(errors="replace")}
        self._called(row, self.adapter.feed(line + b"\n"))
        return True

    def _story(self) -> str:
        rows = "\n".join(json.dumps(row)[:400] for row in self.rows[-12:])
        return f"The last rows:\n{rows}\nIts stderr:\n{self.stderr()[-2000:]}"


class Stage:
    """A repository and a linked worktree under `root`, in which agents can be launched."""

    def __init__(
        self, adapter: type[Adapter], program: tuple[str, ...], env: dict[str, str], root: Path
    ) -> None:
        self.adapter, self.program, self.env, self.root = adapter, program, dict(env), root
        self.repo, self.worktree = root / "repo", root / "worktree"
        self.drivers: list[Driver] = []
        self.repo.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("commit", "--quiet", "--allow-empty", "--message=Start")
        self.git("worktree", "add", "--quiet", "-b", "work", str(self.worktree))

    def git(self, *args: str) -> str:
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        command = ["git", *identity, *args]
        return subprocess.check_output(command, cwd=self.repo, env=self.env, text=True)

    def new_adapter(self, **fields) -> Adapter:
        usual = {"program": self.program, "cwd": str(self.worktree), "repo": str(self.repo)}
        return self.adapter(Launch(**usual | {"new_id": str(uuid.uuid4())} | fields))

    def launch(self, **fields) -> Driver:
        """Starts the agent with `env` as it now is. `fields` are those of `Launch`."""
        self.drivers.append(Driver(self.new_adapter(**fields), self.env))
        return self.drivers[-1]

    def ready(self, **fields) -> Driver:
        agent = self.launch(**fields)
        agent.ready()
        return agent

    def login_verdict(self, **fields) -> bool | None:
        adapter = self.new_adapter(**fields)
        probe = adapter.login_probe()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(probe.argv, env=self.env, cwd=self.repo, **pipes) as process:
            process.stdin.write(probe.stdin)
            process.stdin.flush()
            output, verdict = b"", None
            while verdict is None and (line := process.stdout.readline()):
                output += line
                verdict = adapter.logged_in(output)
            process.terminate()
        return verdict

    def __enter__(self) -> "Stage":
        return self

    def __exit__(self, *_) -> None:
        for driver in self.drivers:
            driver.close()
