"""A short storm. `make chaos` runs the same test with larger numbers."""

import json
import os
import random
import time
from collections import Counter, defaultdict

import pytest

from tests.chaos import checker, plants
from tests.chaos.faults import TARGETS
from tests.chaos.runner import Run

pytestmark = pytest.mark.long

SESSIONS = int(os.environ.get("CHAOS_SESSIONS") or 6)
SHORT_RUN_FAULTS = 40  # Its evidence is small enough to be checked again for each planted fault.
THOROUGH_RUN_FAULTS = 1000  # It must have hit every target.
FAULTS = int(os.environ.get("CHAOS_FAULTS") or SHORT_RUN_FAULTS)
ANSWERS = {True: "won", False: "late", None: "unknown"}


@pytest.mark.timeout(600 + 2 * FAULTS)
def test_nothing_is_lost_repeated_or_leaked_whatever_is_struck(unstarted):
    seed = int(os.environ.get("CHAOS_SEED") or random.randrange(10**6))
    size = f"SESSIONS={SESSIONS} FAULTS={FAULTS}"
    print(f"\nSeed {seed}. Again: make chaos-storm SEED={seed} {size}")
    began = time.monotonic()

    evidence = Run(unstarted, seed, SESSIONS, FAULTS).carry_out()

    (unstarted.root / "evidence.json").write_text(json.dumps(evidence))
    print(
        f"{SESSIONS} sessions, {len(evidence['faults'])} faults, {time.monotonic() - began:.0f} s"
    )
    for target, kinds in faults_by_target(evidence["faults"]).items():
        print(f"{kinds.total():7} {target}: {listed(kinds)}")
    for title, counts in tallies(evidence).items():
        print(f"{counts.total()} {title}: {listed(counts)}")
    broken = [f"{rule}: {how}" for rule, how in checker.violations(evidence)]
    assert not broken, "\n".join([f"With seed {seed}:", *broken[:50]])
    if FAULTS <= SHORT_RUN_FAULTS:
        assert plants.missed(evidence) == []
    if FAULTS >= THOROUGH_RUN_FAULTS:
        assert {*TARGETS} <= {f["target"] for f in evidence["faults"]}


def listed(counts):
    return ", ".join(f"{name} {count}" for name, count in sorted(counts.items()))


def faults_by_target(faults):
    kinds = defaultdict(Counter)
    for fault in faults:
        kinds[fault["target"]][fault["kind"]] += 1
    return dict(sorted(kinds.items()))


def tallies(evidence):
    faults, sessions = evidence["faults"], evidence["sessions"]

    def rows(kind):
        return (row for session in sessions for row in checker.rows_of(session, kind))

    return {
        "faults by phase": Counter(fault["phase"] for fault in faults),
        "faults of sessions": Counter(
            "sandboxed" if fault["sandboxed"] else "plain" for fault in faults if fault["session"]
        ),
        "forks and hand-offs": Counter(
            row["kind"] for kind in checker.BRIEFS for row in rows(kind)
        ),
        "workflows": Counter(flow["status"] for flow in evidence["workflows"]),
        "lookups": Counter(f"{x['kind']} {x['error'] or 'answered'}" for x in evidence["lookups"]),
        "commands": Counter(evidence["commands"]),
        "prompts": Counter(
            row["delivery"] if row["origin"] == "user" else "continuation"
            for row in rows("prompt_queued")
        ),
        "turns": Counter(row["outcome"] for row in rows("turn_finished")),
        "approvals": Counter(row["decision"] for row in rows("approval_resolved")),
        "answers": Counter(ANSWERS[a["won"]] for s in sessions for a in s["answers"]),
        "notices": Counter(row["code"] for row in rows("notice")),
        "events": Counter(followed=sum(len(session["followed"]) for session in sessions)),
    }
