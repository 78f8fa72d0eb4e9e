"""Judges a chaos run from plain JSON. It imports nothing of Nucleic's, so it shares no mistake.

Each session has four witnesses: what its client was told (`acknowledged`, `answers`), what its
agents did by their own journals (`acts`), what its follower saw (`followed`), and its `transcript`.
"""

import json
import re
from collections import Counter, defaultdict
from datetime import datetime

TOKEN = re.compile(r"^<[\w-]+#\d+>$", re.MULTILINE)  # A quoted one has "> " before it.
CONTINUATION = re.compile(r"^Your last turn was cut off", re.MULTILINE)
SLACK = 3  # Descriptors or threads that a process at rest may be using for a moment.


def violations(evidence):
    """Pairs of the rule that was broken, and how."""
    found = [(rule.__name__, how) for rule in RUN_RULES for how in rule(evidence)]
    killed = {f["pid"] for f in evidence["faults"] if f["kind"] in ("kill", "stop_then_kill")}
    for session in evidence["sessions"]:
        label, session = f"{session['name']} ({session['id']})", session | {"killed": killed}
        found += [(r.__name__, f"{label}: {how}") for r in SESSION_RULES for how in r(session)]
    return found


def read_transcript(folder):
    """A line that is no row is kept, as one of the kind `unreadable`."""
    rows = []
    for line in (folder / "transcript.ndjson").read_bytes().splitlines(keepends=True):
        try:
            row = json.loads(line if line.endswith(b"\n") else b"")
        except ValueError:
            row = {"kind": "unreadable", "seq": None}
        if "blob" in row:
            row = json.loads((folder / "blobs" / row["blob"]).read_bytes())
        row.pop("private", None)
        rows.append(row)
    return rows


def read_journals(folder):
    lines = (line for file in folder.iterdir() for line in file.read_bytes().split(b"\n")[:-1])
    return sorted(map(json.loads, lines), key=lambda act: act["time"])


def rows_of(session, *kinds):
    return [row for row in session["transcript"] if row["kind"] in kinds]


def acts_of(session, event):
    return [act for act in session["acts"] if act["event"] == event]


# The transcript and the follower.


def transcript_is_whole(session):
    for seq, row in enumerate(session["transcript"], 1):
        if row["seq"] != seq or row.get("text") == "torn":
            yield f"line {seq} is {row!s:.200}"
            return


def follower_saw_the_transcript(session):
    seen, stored = session["followed"], session["transcript"]
    for theirs, ours in zip(seen, stored, strict=False):
        if theirs != ours:
            yield f"it saw {theirs!s:.200} in place of {ours!s:.200}"
            return
    if len(seen) != len(stored):
        yield f"it saw {len(seen)} events of {len(stored)}"


# Prompts.


def prompts_are_stored_once(session):
    stored = Counter(token for _, token in _stored_tokens(session))
    for token in sorted({*stored, *session["acknowledged"]}):
        if (stored[token], session["acknowledged"].count(token)) != (1, 1):
            yield f"{token} is stored {stored[token]} times, or was never acknowledged"


def prompts_end_in_one_outcome(session):
    outcomes = _outcomes(session)
    for row in rows_of(session, "prompt_queued"):
        if len(outcomes[row["seq"]]) != 1:
            yield f"prompt {row['seq']} has the outcomes {outcomes[row['seq']]}"


def prompts_are_handed_over_once_at_most(session):
    for token, count in Counter(_handed_tokens(session)).items():
        if count > 1:
            yield f"the agent got {token} {count} times"
    stored = sum(row["origin"] == "recovery" for row in rows_of(session, "prompt_queued"))
    handed = sum(bool(CONTINUATION.search(act["text"])) for act in acts_of(session, "prompt"))
    if handed > stored:
        yield f"the agent got {handed} continuations, and {stored} are stored"


def completed_prompts_reached_the_agent(session):
    outcomes, handed = _outcomes(session), set(_handed_tokens(session))
    for row, token in _stored_tokens(session):
        if "completed" in outcomes[row["seq"]] and token not in handed:
            yield f"{token} is completed, and no agent got it"


def queued_prompts_keep_their_order(session):
    queued = [token for row, token in _stored_tokens(session) if row["delivery"] == "queue"]
    handed = [token for token in dict.fromkeys(_handed_tokens(session)) if token in queued]
    if handed != sorted(handed, key=queued.index):
        yield f"the agent got {handed}"


def last_turn_completes(session):
    last = rows_of(session, "prompt_queued")[-1]["seq"]
    if (outcomes := _outcomes(session)[last]) != ["completed"]:
        yield f"prompt {last} has the outcomes {outcomes}"


def _stored_tokens(session):
    rows = rows_of(session, "prompt_queued")
    return [(row, token) for row in rows for token in TOKEN.findall(row["text"])]


def _handed_tokens(session):
    return [token for act in acts_of(session, "prompt") for token in TOKEN.findall(act["text"])]


def _outcomes(session):
    outcomes = defaultdict(list)
    for row in rows_of(session, "turn_finished"):
        for prompt in row["prompts"]:
            outcomes[prompt].append(row["outcome"])
    return outcomes


# Approvals.


def tools_run_only_after_an_allow(session):
    """Each stored allow is good for one run, of the call that it was asked about."""
    calls = {row["id"]: row["tool_id"] for row in rows_of(session, "approval_requested")}
    allowed_at = {
        calls.get(row["id"]): datetime.fromisoformat(row["time"]).timestamp()
        for row in rows_of(session, "approval_resolved")
        if row["decision"] == "allow"
    }
    for act in acts_of(session, "ran"):
        if allowed_at.pop(act["call"], float("inf")) > act["time"]:
            yield f"call {act['call']} ran {act['detail']!r} with no allow stored before it"


def one_answer_wins(session):
    """The stored decision is the one whose client was told so. With no winner it is abandoned."""
    stored, winners = defaultdict(list), defaultdict(list)
    for row in rows_of(session, "approval_resolved"):
        stored[row["id"]].append(row["decision"])
    for answer in session["answers"]:
        if answer["won"]:
            winners[answer["approval"]].append(answer["decision"])
    requested = (row["id"] for row in rows_of(session, "approval_requested"))
    for approval in sorted({*requested, *stored, *winners}):
        if len(stored[approval]) != 1 or stored[approval] != (winners[approval] or ["abandoned"]):
            yield f"{approval} is stored as {stored[approval]}, and {winners[approval]} won"


# Processes.


def no_agent_acts_after_its_successor_starts(session):
    current = None
    for act in session["acts"]:
        if act["event"] == "started":
            current = act["process"]
        elif act["process"] != current:
            yield f"agent {act['process']} did {act['event']!r} after {current} had started"


def restarts_are_explained_by_faults(session):
    killed = session["killed"]
    workers = [row["pid"] for row in rows_of(session, "worker_started")]
    yield from (f"worker {pid} was replaced unharmed" for pid in workers[:-1] if pid not in killed)
    agents = _agents(session)
    for agent in agents[:-1]:
        if not (agent["may_refuse"] or {agent["pid"], agent["worker"]} & killed):
            yield f"agent {agent['pid']} was replaced unharmed"
    kills = sum(pid in killed for pid in (*workers, *(agent["pid"] for agent in agents)))
    if session["restarts"] > kills:
        yield f"it counts {session['restarts']} restarts for {kills} kills"


def _agents(session):
    """One that is asked to resume a conversation that never took a prompt refuses, and is ended."""
    agents, worker, is_empty = [], None, True
    for row in session["transcript"]:
        match row["kind"]:
            case "worker_started":
                worker = row["pid"]
            case "agent_started":
                agents.append({"pid": row["pid"], "worker": worker, "may_refuse": is_empty})
            case "agent_ready" if agents:
                agents[-1]["may_refuse"] = False
            case "agent_exited" if agents and row["crashed"]:
                agents[-1]["may_refuse"] = False
            case "prompt_received" | "conversation_changed":
                is_empty = row["kind"] == "conversation_changed"
    return agents


def siblings_are_undisturbed(session):
    if not session["is_sibling"]:
        return
    started = [row["pid"] for row in rows_of(session, "worker_started", "agent_started")]
    if not session["pids_before"] == session["pids_after"] == started:
        yield f"it began with {session['pids_before']}, and has had {started}"
    for row in rows_of(session, "turn_finished", "approval_resolved"):
        if row.get("outcome", "completed") != "completed" or row.get("decision") == "abandoned":
            yield f"row {row['seq']} is {row}"


def no_two_agents_live_at_once(evidence):
    yield from (f"{seen['session']} had {seen['pids']}" for seen in evidence["overlaps"])


def nothing_leaks(evidence):
    yield from (f"left over: {thing}" for thing in (*evidence["strays"], *evidence["sockets"]))
    for weights in evidence["holdings"]:
        yield from (f"{weights['process']} {how}" for how in growth(weights))


def growth(weights):
    old, young = weights["old"], weights["young"]
    grown = (what for what in old if old[what] > young[what] + SLACK)
    return [f"holds {old[what]} {what}, and a new one {young[what]}" for what in grown]


SESSION_RULES = (
    transcript_is_whole,
    follower_saw_the_transcript,
    prompts_are_stored_once,
    prompts_end_in_one_outcome,
    prompts_are_handed_over_once_at_most,
    completed_prompts_reached_the_agent,
    queued_prompts_keep_their_order,
    last_turn_completes,
    tools_run_only_after_an_allow,
    one_answer_wins,
    no_agent_acts_after_its_successor_starts,
    restarts_are_explained_by_faults,
    siblings_are_undisturbed,
)
RUN_RULES = (no_two_agents_live_at_once, nothing_leaks)
