"""A session's start and its checkpoints on a repository of 50,000 files, beside plain git.

A start runs from `run` until the agent is ready. A checkpoint runs from the end of a turn that
changed four files until its event is stored. `git status` then runs in the same worktree, on its
own copy of the index, which it refreshes as usual. The first time, both have to read again the
files of the checkout's last second. Each round deletes its worktrees, and starts in another order.
"""

import os
import random
import shutil
import statistics
import subprocess
import time
from collections import defaultdict, deque
from datetime import UTC, datetime

from benchmarks.figures import Figure, machine
from tests.support.sandboxes import configure_sandbox, shared_folder

FILES = 50_000
FILES_IN_A_FOLDER = 16
ROUNDS = 6
TURNS = 5
AFTER_DELETING_S = 6  # For five seconds, ext4 without a journal steps over each freed inode.
SHORTEST_TURN_S = 1  # A real model never answers within the second in which the checkout ended.


def path_of(number):
    folder = number // FILES_IN_A_FOLDER
    return f"package{folder // 256}/module{folder // 16 % 16}/part{folder % 16}/file{number}.py"


def git(harness, folder, *args, stdin=None, **variables):
    options = {"cwd": folder, "env": harness.env | variables, "input": stdin}
    # Linux shares the cores out between OS sessions, and Nucleic starts git in one of its own.
    options["start_new_session"] = True
    return subprocess.run(["git", *args], capture_output=True, check=True, **options).stdout


def fill(harness):
    """Commits the files, which have 2 kB on average, and checks them out."""
    chance = random.Random(0)
    lines = [f"value_{n} = compute({chance.getrandbits(64)})\n".encode() for n in range(1000)]
    branch = git(harness, harness.repo, "symbolic-ref", "HEAD").strip()
    parts = [b"commit %s\ncommitter A <a@b.c> 0 +0000\ndata 0\nfrom %s^0\n" % (branch, branch)]
    for number in range(FILES):
        text = b"".join(chance.choices(lines, k=chance.randrange(4, 100)))
        parts.append(
            b"M 644 inline %s\ndata %d\n%s\n" % (path_of(number).encode(), len(text), text)
        )
    git(harness, harness.repo, "fast-import", "--quiet", stdin=b"".join(parts))
    git(harness, harness.repo, "reset", "--hard", "--quiet")


def change(turn):
    """A step that edits two files, deletes one and adds one."""
    one, other, deleted = (path_of(first + turn) for first in (0, FILES // 2, FILES - TURNS))
    return f"RUN: echo edit >> {one}; echo edit >> {other}; rm {deleted}; echo new > {one}.new"


def timed_ms(harness, folder, *args, **variables):
    began = time.perf_counter()
    output = git(harness, folder, *args, **variables)
    return 1000 * (time.perf_counter() - began), output


def ms_until(event, began):
    return 1000 * (datetime.fromisoformat(event["time"]) - began).total_seconds()


def plain_worktree(harness):
    folder = harness.root / "plain"
    ms, _ = timed_ms(harness, harness.repo, "worktree", "add", "--quiet", "-b", "plain", folder)
    git(harness, harness.repo, "worktree", "remove", folder)
    git(harness, harness.repo, "branch", "--delete", "plain")
    yield "worktree add", ms


def session_with_turns(harness, name):
    gate, began = shared_folder(harness) / harness.gate().name, datetime.now(UTC)
    session = harness.run(f"HOLD: {gate}\n{change(0)}", approve="ask", sandbox=name == "sandboxed")
    harness.until_holding(gate)
    yield f"{name} start", ms_until(harness.until_event(session, "agent_ready"), began)
    index = git(harness, session.worktree, "rev-parse", "--git-path", "index").decode().strip()
    own_index = shutil.copy2(index, harness.root / "index")
    os.sync()
    time.sleep(SHORTEST_TURN_S)
    gate.touch()
    for turn in range(TURNS):
        if turn:
            harness.client.send(session.id, change(turn))
        step = f"{name} {'later' if turn else 'first'}"
        yield step, checkpoint_ms(harness, session, turn)
        status = ("status", "--porcelain")
        ms, listed = timed_ms(harness, session.worktree, *status, GIT_INDEX_FILE=own_index)
        assert len(listed.splitlines()) == 4 * (turn + 1)
        yield f"{step} status", ms
    harness.client.kill(session.id)
    harness.client.remove(session.id, force=True, purge=True)


def checkpoint_ms(harness, session, turn):
    harness.client.approve(harness.approval(session).id)
    harness.settle(session)
    harness.until_marked(session)
    ended, taken = (harness.events(session, kind)[-1] for kind in ("turn_finished", "checkpoint"))
    assert taken["files_changed"] == 4 * (turn + 1), taken
    return ms_until(taken, datetime.fromisoformat(ended["time"]))


def one_round(harness, number, times):
    sessions = (session_with_turns(harness, name) for name in ("ordinary", "sandboxed"))
    rivals = deque([plain_worktree(harness), *sessions])
    rivals.rotate(number)
    for rival in rivals:
        os.sync()  # Otherwise a rival would pay for the writes of the one before it.
        time.sleep(AFTER_DELETING_S)
        for step, ms in rival:
            times[step].append(ms)


def measure():
    times = defaultdict(list)
    with machine() as harness:
        configure_sandbox(harness)
        fill(harness)
        harness.start_service()
        for number in range(ROUNDS):
            one_round(harness, number, times)
    for name, where in (("ordinary", "50,000 files"), ("sandboxed", "50,000 files, sandboxed")):
        for step, rival, what, target in (
            ("start", "worktree add", "a start against `git worktree add`", 1.3),
            ("first", f"{name} first status", "turn 1's checkpoint against `git status`", 2),
            ("later", f"{name} later status", "a later checkpoint against `git status`", 2),
        ):
            own, plain = (statistics.median(times[each]) for each in (f"{name} {step}", rival))
            basis = f"{own:,.0f} ms against {plain:,.0f} ms"
            at_most = target if name == "ordinary" else None
            yield Figure(f"{where}: {what}", own / plain, "x", basis, at_most=at_most)
