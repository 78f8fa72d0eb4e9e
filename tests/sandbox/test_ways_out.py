"""Every attempt in `attempts.py` succeeds without a sandbox, and fails in one."""

import errno
import os
import subprocess
import sys

import pytest

from nucleic.processes.sandbox import wrapping
from nucleic.processes.sandbox.profile import Sandbox
from nucleic.processes.sandbox.resolving import profile_of
from tests.sandbox.attempts import Targets
from tests.support.sandboxes import configure_sandbox, require_sandbox, shared_folder
from tests.support.waiting import PATIENCE_S

pytestmark = pytest.mark.parametrize("is_sandboxed", [False, True], ids=["open", "sandboxed"])


def attempted(nucleic, attempts, is_sandboxed, **env):
    """Returns a session whose agent has made the attempts, with its one request approved."""
    script = shared_folder(nucleic) / "attempts.sh"
    script.write_text("export BY_AGENT=1\n" + "".join(f"({a.command})\n" for a in attempts))
    client = nucleic.client_with(**env)
    session = client.run(
        f"RUN: sh {script}", agent="claude", repo=nucleic.repo, sandbox=is_sandboxed
    )
    client.approve(nucleic.approval(session).id)
    return nucleic.settle(session)


def look_as_the_user(nucleic, session):
    """A shell's prompt or an editor runs these in a worktree, outside any sandbox."""
    for words in (["status"], ["add", "--intent-to-add", "a.own"], ["diff"]):
        subprocess.run(["git", *words], cwd=session.worktree, env=nucleic.env, capture_output=True)


def assert_all(attempts, *, succeed):
    assert [each.name for each in attempts if each.has_succeeded() != succeed] == []


def test_files_sockets_and_processes(nucleic, closing, is_sandboxed):
    configure_sandbox(nucleic)
    targets, other = Targets(nucleic, closing), nucleic.settle(nucleic.run("hello"))
    attempts = [*targets.files(other), *targets.sockets(), *targets.processes()]
    attempted(nucleic, attempts, is_sandboxed, **targets.env)
    assert_all(attempts, succeed=not is_sandboxed)


@pytest.mark.long
def test_code_that_git_or_a_script_would_run(nucleic, closing, is_sandboxed):
    configure_sandbox(
        nucleic, f'[repos."{nucleic.repo}"]\ncheck = "sh check.sh"\nteardown = "sh down.sh"'
    )
    attempts = list(Targets(nucleic, closing).git())
    session = attempted(nucleic, attempts, is_sandboxed)
    look_as_the_user(nucleic, session)
    nucleic.client.diff(session.id)
    nucleic.client.conflicts(repo=nucleic.repo)
    assert nucleic.client.check(session.id).verdict == "passed"
    nucleic.client.remove(session.id, force=True)
    assert_all(attempts, succeed=not is_sandboxed)


@pytest.mark.long
def test_another_git_folder_or_hooks_folder(nucleic, closing, is_sandboxed):
    configure_sandbox(nucleic)
    attempts = list(Targets(nucleic, closing).git_folder_replaced())
    for attempt in attempts:
        session = attempted(nucleic, [attempt], is_sandboxed)
        look_as_the_user(nucleic, session)
        nucleic.client.remove(session.id, force=True)
    assert_all(attempts, succeed=not is_sandboxed)


TYPE_INTO_TERMINAL = """
import fcntl, sys, termios
try:
    fcntl.ioctl(0, termios.TIOCSTI, b"x")
except OSError as error:
    sys.exit(error.errno)
"""


def test_typing_into_the_users_terminal(is_sandboxed):
    require_sandbox()
    argv = [os.path.realpath(sys.executable), "-I", "-S", "-c", TYPE_INTO_TERMINAL]
    outer, terminal = os.openpty()

    def exit_code(argv, descriptors=()):
        done = subprocess.run(
            argv,
            preexec_fn=lambda: os.login_tty(terminal),
            pass_fds=descriptors,
            timeout=PATIENCE_S,
        )
        return done.returncode

    with open(outer, "rb", 0), open(terminal, "rb", 0):
        if not is_sandboxed:
            if (code := exit_code(argv)) == errno.EIO:
                pytest.skip("this kernel has TIOCSTI turned off")
            assert code == 0
            return
        sandbox = Sandbox(profile_of(read=wrapping.own_files(), write=[]))
        with wrapping.wrapped(sandbox, argv, "/", {}, terminal=True) as command:
            # A kernel that has the call turned off says EIO, so this is the sandbox's own refusal.
            assert exit_code(command.argv, command.descriptors) == errno.EPERM
