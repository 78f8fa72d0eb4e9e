import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from nucleic.core.errors import NucleicError
from nucleic.store.home import Home
from nucleic.store.locks import Lock, holder_of
from nucleic.store.runtime import Runtime
from nucleic.store.sessions.slots import Slot


def test_a_lock_has_one_holder_who_says_who_it_is(tmp_path):
    path = tmp_path / "lock"
    assert holder_of(path) is None
    with Lock.acquire(path, "worker", 0):
        assert (holder_of(path).role, holder_of(path).pid) == ("worker", os.getpid())
        assert Lock.acquire(path, "supervisor", 0) is None
    assert holder_of(path) is None


def test_slots_go_to_the_oldest_in_line(tmp_path):
    first, late, early = (Slot(tmp_path / "slots", name) for name in "abc")
    assert first.try_take("1", limit=1)
    assert not late.try_take("3", limit=1)
    assert not early.try_take("2", limit=1)
    first.release()
    assert not late.try_take("3", limit=1)
    early.release()
    assert early.try_take("2", limit=1)
    for slot in (late, early):
        slot.release()


def test_racing_sessions_never_hold_more_slots_than_the_limit(tmp_path):
    inside, most = [], []

    def work(number):
        slot = Slot(tmp_path / "slots", f"s{number}")
        for turn in range(3):
            while not slot.try_take(f"{turn}-{99 - number}", limit=2):
                os.sched_yield()
            inside.append(number)
            os.sched_yield()
            most.append(len(inside))
            inside.remove(number)
            slot.release()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert len(most) == 18
    assert max(most) <= 2


def test_every_environment_finds_the_runtime_folder_that_the_home_records(tmp_path_factory):
    base = tmp_path_factory.mktemp("r")
    home, copy = Home.at(base / "home"), Home.at(base / "copy")
    first = Runtime.of(home, {"NUCLEIC_RUNTIME_DIR": str(base)})
    assert Runtime.of(home, {}) == first
    copy.create()
    (copy.root / "runtime").symlink_to(first.path)
    assert Runtime.of(copy, {"NUCLEIC_RUNTIME_DIR": str(base)}) != first
    first.path.chmod(0o755)
    with pytest.raises(NucleicError, match="other users have access"):
        Runtime.of(home, {})
