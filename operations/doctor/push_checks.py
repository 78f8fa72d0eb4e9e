"""The doctor's check of pushes to devices. It sends none."""

from collections.abc import Iterator

from nucleic.operations.caller import Caller
from nucleic.operations.doctor.findings import Verdict, warning
from nucleic.store import push_problems


def failures(caller: Caller) -> Iterator[Verdict]:
    for device_id, problem in push_problems.by_device(caller.home).items():
        yield warning(
            f"The last push to the device {device_id} failed. {problem}",
            "send a test from the page on that device, or turn its notifications off and on again",
        )
