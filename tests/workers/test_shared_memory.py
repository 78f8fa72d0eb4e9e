"""What a worker loads after the fork takes memory of its own, in every session."""

import psutil
import pytest

from nucleic.processes.system import FORK_IS_SAFE


def libraries(process):
    return {each.path for each in process.memory_maps() if ".so" in each.path}


@pytest.mark.skipif(not FORK_IS_SAFE, reason="Workers are not forked here.")
def test_a_worker_loads_no_library_that_the_spare_lacks(nucleic):
    session = nucleic.settle(nucleic.run("WRITE: a b", approve="edits"))
    nucleic.until_marked(session)
    worker = psutil.Process(session.worker_pid)
    assert "nucleic.workers" in worker.parent().cmdline()
    assert libraries(worker) - libraries(worker.parent()) == set()
