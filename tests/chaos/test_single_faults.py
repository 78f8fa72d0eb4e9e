"""Faults that a storm meets only by chance, each made to happen."""

from tests.chaos import census
from tests.support.waiting import until


def test_a_killed_spare_worker_is_reaped_and_replaced(unstarted):
    nucleic = unstarted
    nucleic.configure("", spare=True)
    nucleic.start_service()

    def spares():
        return [member.pid for member in census.members(nucleic) if member.role == "worker"]

    [spare] = until(spares)
    nucleic.signal(spare)
    until(spares, lambda: f"a new spare, with {census.strays(nucleic)} left", 15)
    assert census.strays(nucleic) == []
