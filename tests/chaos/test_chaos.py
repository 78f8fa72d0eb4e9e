"""A short storm. `make chaos` runs the same test with larger numbers."""

import json
import os
import random
import time
from collections import Counter

import pytest

from tests.chaos import checker
from tests.chaos.runner import Run

SESSIONS = int(os.environ.get("CHAOS_SESSIONS") or 6)
FAULTS = int(os.environ.get("CHAOS_FAULTS") or 40)


@pytest.mark.timeout(600 + 2 * FAULTS)
def test_nothing_is_lost_repeated_or_leaked_whatever_is_struck(unstarted):
    seed = int(os.environ.get("CHAOS_SEED") or random.randrange(10**6))
    print(f"\nSeed {seed}. Again: make chaos SEED={seed} SESSIONS={SESSIONS} FAULTS={FAULTS}")
    began = time.monotonic()

    evidence = Run(unstarted, seed, SESSIONS, FAULTS).carry_out()

    (unstarted.root / "evidence.json").write_text(json.dumps(evidence))
    print(f"{SESSIONS} sessions in {time.monotonic() - began:.0f} s")
    for title, counts in tallies(evidence).items():
        parts = ", ".join(f"{name} {count}" for name, count in sorted(counts.items()))
        print(f"{counts.total()} {title}: {parts}")
    broken = [f"{rule}: {how}" for rule, how in checker.violations(evidence)]
    assert not broken, "\n".join([f"With seed {seed}:", *broken[:50]])


def tallies(evidence):
    faults, sessions = evidence["faults"], evidence["sessions"]

    def rows(kind):
        return (row for session in sessions for row in checker.rows_of(session, kind))

    return {
        "faults": Counter(f"{fault['target']} {fault['kind']}" for fault in faults),
        "faults by phase": Counter(fault["phase"] for fault in faults),
        "prompts": Counter(
            row["delivery"] if row["origin"] == "user" else "continuation"
            for row in rows("prompt_queued")
        ),
        "turns": Counter(row["outcome"] for row in rows("turn_finished")),
        "approvals": Counter(row["decision"] for row in rows("approval_resolved")),
        "answers": Counter("won" if a["won"] else "late" for s in sessions for a in s["answers"]),
        "notices": Counter(row["code"] for row in rows("notice")),
        "events": Counter(followed=sum(len(session["followed"]) for session in sessions)),
    }
