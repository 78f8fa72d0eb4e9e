"""Faults that a storm meets only by chance, each made to happen."""

import signal

import psutil
import pytest

from nucleic.processes.system import FORK_IS_SAFE
from tests.chaos import census
from tests.support.waiting import until


def test_a_killed_spare_worker_is_reaped_and_replaced(unstarted):
    nucleic = unstarted
    nucleic.start_service()

    def spares():
        return [member.pid for member in census.members(nucleic) if member.role == "worker"]

    [spare] = until(spares)
    nucleic.signal(spare)
    until(spares, lambda: f"a new spare, with {census.strays(nucleic)} left", 15)
    assert census.strays(nucleic) == []


@pytest.mark.skipif(not FORK_IS_SAFE, reason="workers are not forked here")
@pytest.mark.parametrize(
    "fault", [signal.SIGKILL, pytest.param(signal.SIGSTOP, marks=pytest.mark.long)]
)
def test_workers_outlast_the_spare_that_they_were_forked_from(nucleic, fault):
    victim, sibling = (nucleic.settle(nucleic.run("hello")) for _ in range(2))
    [spare] = {psutil.Process(each.worker_pid).ppid() for each in (victim, sibling)}
    assert spare != nucleic.client.service_status().supervisor_pid
    nucleic.signal(spare, fault)
    nucleic.signal(victim.worker_pid)
    assert [nucleic.ask(each, "again") for each in (victim, sibling)] == ["done", "done"]
    assert [nucleic.show(each).restarts for each in (victim, sibling)] == [1, 0]
    until(lambda: not census.strays(nucleic), lambda: census.strays(nucleic))


def test_with_no_spare_each_worker_is_started_afresh(unstarted):
    nucleic = unstarted
    nucleic.configure("", spare=False)
    session = nucleic.settle(nucleic.run("hello"))
    nucleic.signal(session.worker_pid)
    nucleic.ask(session, "again")
    [worker] = [member for member in census.members(nucleic) if member.role == "worker"]
    assert worker.parent == nucleic.client.service_status().supervisor_pid
    assert '"happening":"worker_exited"' in nucleic.logs() and '"code":-9' in nucleic.logs()
