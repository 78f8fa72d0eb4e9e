"""The runtime folder's files outlast the daily cleaning of /tmp on macOS."""

import os
import time

import pytest

from nucleic.store.home import Home
from nucleic.store.runtime import Runtime
from nucleic.store.sessions.slots import Slot

DAY_S = 86400


def clean_as_macos_would(folder, after_days):
    """Its `tmp_cleaner` runs `find -type f -atime +3 -mtime +3 -ctime +3 -delete`."""
    for file in filter(os.path.isfile, list(folder.rglob("*"))):
        status = file.stat()
        newest = max(status.st_atime, status.st_mtime, status.st_ctime)
        if time.time() + after_days * DAY_S - newest > 3 * DAY_S:
            file.unlink()


@pytest.fixture
def runtime(unstarted):
    return Runtime.of(Home.at(unstarted.home), unstarted.env)


def test_an_environment_and_a_slot_outlast_a_month(runtime):
    runtime.save_environment("one", {"KEY": "value"})
    assert runtime.load_environment("one") == {"KEY": "value"}  # Reading resets the access time.
    first, second = Slot(runtime.slots, "one"), Slot(runtime.slots, "two")
    assert first.try_take("1", limit=1)
    (runtime.path / "other").touch()
    clean_as_macos_would(runtime.path, after_days=30)
    assert not (runtime.path / "other").exists()
    assert runtime.load_environment("one") == {"KEY": "value"}
    assert not second.try_take("2", limit=1)
    first.release()
    second.release()


def test_the_service_spares_what_an_earlier_version_stored(unstarted, runtime):
    runtime.environment_file("old").write_bytes(b"KEY=value")
    unstarted.start_service()
    clean_as_macos_would(runtime.path, after_days=30)
    assert runtime.load_environment("old") == {"KEY": "value"}
