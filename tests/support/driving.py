"""What the tests that drive an adapter on a process, real or fake, read from it."""

import subprocess

from nucleic.core.transcript.events import Message, Usage
from tests.recording.driver import Driver, Stage


def said(agent: Driver) -> list[str]:
    return [message.text for message in agent.all(Message)]


def tokens(agent: Driver) -> tuple[int, int]:
    spent = agent.all(Usage)
    return sum(each.tokens_in for each in spent), sum(each.tokens_out for each in spent)


def login_verdict(stage: Stage, **fields) -> bool | None:
    adapter = stage.new_adapter(**fields)
    probe = adapter.login_probe()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(probe.argv, env=stage.env, cwd=stage.repo, **pipes) as process:
        process.stdin.write(probe.stdin)
        process.stdin.flush()
        output, verdict = b"", None
        while verdict is None and (line := process.stdout.readline()):
            output += line
            verdict = adapter.logged_in(output)
        process.terminate()
    return verdict
