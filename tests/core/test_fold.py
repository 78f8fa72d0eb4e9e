import pytest

from nucleic.core.session import fold
from nucleic.core.session.status import describe
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record
from nucleic.core.transcript.rows import HEAD, INERT_KINDS
from tests.support.sample_events import BOOT, folded, rows

WORKER = e.WorkerStarted(pid=7, start_time=0, boot_id=BOOT, version="")
PROMPT = e.PromptQueued(text="go")
READY = [PROMPT, WORKER, e.WorktreeReady(admin_dir="/a"), e.AgentReady(native_id="n")]
TURN = [*READY, e.TurnStarted(prompt=2)]
ASKED = e.ApprovalRequested(id="s1-1", tool="Bash", summary="ls", input={})


def ended(outcome, **fields):
    return e.TurnFinished(outcome=outcome, **fields)


@pytest.mark.parametrize(
    ("events", "status"),
    [
        ([PROMPT], "starting"),
        ([PROMPT, e.SlotAwaited()], "queued"),
        (READY, "running"),
        ([*TURN, ASKED], "waiting"),
        ([*TURN, ended("completed")], "running"),
        ([*TURN, ended("completed"), e.Checkpoint(turn=1)], "idle"),
        ([*TURN, PROMPT, ended("completed")], "running"),
        ([*TURN, e.BackgroundChanged(tasks=1), ended("completed")], "running"),
        ([*TURN, PROMPT, ended("limited")], "limited"),
        ([*TURN, ended("failed"), PROMPT], "running"),
        ([*TURN, ended("interrupted")], "interrupted"),
        ([*TURN, WORKER, ended("interrupted", continues=True), e.AgentExited()], "starting"),
        ([*TURN, e.InterruptRequested(), ended("completed"), e.Checkpoint(turn=1)], "idle"),
        ([*TURN, PROMPT, e.InterruptRequested(), ended("completed")], "interrupted"),
        ([*TURN, e.InterruptRequested(), PROMPT, ended("interrupted")], "running"),
        ([*TURN, e.InterruptRequested(), e.SessionResumed(), ended("interrupted")], "running"),
        ([*READY, e.WorkerLeft(reason="reboot")], "interrupted"),
        ([*TURN, ended("completed"), e.WorkerLeft(reason="reboot")], "idle"),
        ([*TURN, ended("completed"), e.SessionStopped()], "stopped"),
    ],
)
def test_status(events, status):
    assert describe(folded(*events)).status == status


def test_what_is_unknown_is_none_and_what_is_known_adds_up():
    assert describe(folded()).tokens_in is None
    spent = describe(folded(e.Usage(tokens_in=1, tokens_out=0), e.Usage(tokens_in=2)))
    assert (spent.tokens_in, spent.tokens_out, spent.cost_usd) == (3, 0, None)


@pytest.mark.parametrize("kind", e.KINDS)
def test_every_row_has_the_head_that_quick_readers_rely_on(kind):
    [row] = rows([e.KINDS[kind].model_construct()])
    assert HEAD.match(row.line)[3].decode() == kind


@pytest.mark.parametrize("kind", sorted(INERT_KINDS))
def test_the_kinds_that_the_fold_skips_would_change_nothing(kind):
    state = folded(*TURN)
    assert fold._apply(state, Record("s1", 99, "t", e.KINDS[kind].model_construct(), b"")) is state
