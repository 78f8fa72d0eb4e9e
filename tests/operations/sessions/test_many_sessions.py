"""Sessions share no state, and an actor's failure is never quiet."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from nucleic.core.session.commands import Decide
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Decision
from nucleic.processes.actors import CRASH_EXIT_CODE
from nucleic.store.transcript.loading import load, replay
from nucleic.store.transcript.reader import Reader
from nucleic.store.transcript.writer import TranscriptWriter
from tests.support.sample_events import stored_session
from tests.support.simulation import Simulation


@pytest.fixture
def restless_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


def test_one_backend_that_throws_takes_nothing_from_the_others(tmp_path, restless_threads):
    prompt = e.PromptQueued(text="go")
    folders = [stored_session(tmp_path, prompt, session_id=f"s{n}") for n in range(12)]

    def converse(folder):
        with TranscriptWriter(folder) as journal:
            simulation = Simulation(journal=journal).come_up()
            for number in range(100):
                simulation.say(kind="text_delta", text=f"{folder.id}:{number}")
            simulation.say(**{"throw" if folder.id == "s0" else "ask": "call"})
            simulation.command(Decide(approval=f"{folder.id}-1", decision=Decision(allow=True)))
            simulation.finish()
            return simulation.state

    with ThreadPoolExecutor(len(folders)) as pool:
        thrower, *others = [pool.submit(converse, folder) for folder in folders]
    assert isinstance(thrower.exception(), RuntimeError)
    for folder, future in zip(folders[1:], others, strict=True):
        assert future.result() == replay(folder).state == load(folder).state
        assert future.result().turns_completed == 1
    for folder in folders:
        said = [row.event.text for row in Reader(folder).read() if row.kind == "text_delta"]
        assert said == [f"{folder.id}:{number}" for number in range(100)]


@pytest.mark.parametrize("where", ["Mailbox().post(fail)", "start_thread('t', fail)"])
def test_a_failure_on_any_thread_ends_the_process_and_logs_no_content(where):
    program = (
        "import threading\n"
        "from nucleic.processes.actors import Mailbox, start_thread\n"
        "def fail(): raise KeyError('pro' + 'prietary')\n"
        f"{where}\n"
        "threading.Event().wait()"
    )
    done = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)
    assert done.returncode == CRASH_EXIT_CODE
    assert "KeyError" in done.stderr
    assert "proprietary" not in done.stderr
