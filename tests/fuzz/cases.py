"""Runs a fuzzer's cases. Each has dice of its own, so one case can be repeated alone."""

import contextlib
import os
import sys
import traceback

import pytest

from tests.fuzz.dice import Dice

SEED = os.environ.get("FUZZ_SEED") or "0"
LENGTH = float(os.environ.get("FUZZ_LENGTH") or 1)
ONLY_CASE = os.environ.get("FUZZ_CASE")


class TooMuchWork(BaseException):
    """No parser's own `except Exception` may catch this."""


def fuzz(check, cases):
    """Calls `check` with new dice for each case. `make fuzz` multiplies `cases` by its length."""
    test, failures = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0], {}
    for case in [ONLY_CASE] if ONLY_CASE else range(round(cases * LENGTH)):
        dice = Dice(f"{SEED} {case}")
        try:
            check(dice)
        except (Exception, TooMuchWork) as error:
            frames = traceback.extract_tb(error.__traceback__)[1:]
            report = [*traceback.format_list(frames[-4:]), *traceback.format_exception_only(error)]
            report += [f"Input: {shown!r:.2000}\n" for shown in dice.shown]
            report += [f"Again: make fuzz SEED={SEED} CASE={case} ONLY='{test}'\n"]
            # The run goes on, and reports the first case that fails at each line.
            failures.setdefault((frames[-1].filename, frames[-1].lineno), "".join(report))
    if failures:
        pytest.fail("\n".join(failures.values()), pytrace=False)


@contextlib.contextmanager
def calls_at_most(limit):
    """Bounds the block's work by a count of function calls, which a busy machine cannot change."""
    left = limit

    def count(_frame, event, _value):
        nonlocal left
        if event.endswith("call") and (left := left - 1) < 0:
            raise TooMuchWork(f"it made over {limit:,} calls")

    sys.setprofile(count)
    try:
        yield
    finally:
        sys.setprofile(None)
