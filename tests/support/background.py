"""Runs a command while the test goes on."""

import contextlib
import subprocess


@contextlib.contextmanager
def in_background(harness, *args, env=None):
    """The command is killed at the end, so that a failed test does not wait for it."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        harness.argv(*args), env=env or harness.env, cwd=harness.repo, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()
