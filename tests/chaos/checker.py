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
BRIEFS = {  # How a brief opens, by the kind of row that makes one due.
    "agent_changed": "You are taking over this task from another agent.",
    "history_inherited": "You are going on with a task from a copy of an earlier session.",
}
STRUCK_S = 2  # How far a fault's effect can be from the time at which it was noted.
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
    """A fork's own rows begin at the one that ends those it has copied."""
    rows = session["transcript"]
    return [row for row in rows[_copied_count(rows) :] if row["kind"] in kinds]


def _copied_count(rows):
    return next((at for at, row in enumerate(rows) if row["kind"] == "history_inherited"), 0)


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
        if (stored[token], [*session["acknowledged"], *session["unsure"]].count(token)) != (1, 1):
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
    """A fork is removed during the storm, so its last turn may have been struck."""
    last = rows_of(session, "prompt_queued")[-1]["seq"]
    if not session["parent"] and (outcomes := _outcomes(session)[last]) != ["completed"]:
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
        calls.get(row["id"]): _time_of(row)
        for row in rows_of(session, "approval_resolved")
        if row["decision"] == "allow"
    }
    for act in acts_of(session, "ran"):
        if allowed_at.pop(act["call"], float("inf")) > act["time"]:
            yield f"call {act['call']} ran {act['detail']!r} with no allow stored before it"


def one_answer_wins(session):
    """The stored decision is the one whose client was told so. With no winner it is abandoned."""
    stored, winners = defaultdict(list), defaultdict(list)
    unsure = {(a["approval"], a["decision"]) for a in session["answers"] if a["won"] is None}
    for row in rows_of(session, "approval_resolved"):
        stored[row["id"]].append(row["decision"])
    for answer in session["answers"]:
        if answer["won"]:
            winners[answer["approval"]].append(answer["decision"])
    requested = (row["id"] for row in rows_of(session, "approval_requested"))
    for approval in sorted({*requested, *stored, *winners}):
        lost_winner = [each for each in stored[approval] if (approval, each) in unsure]
        expected = winners[approval] or lost_winner or ["abandoned"]
        if len(stored[approval]) != 1 or stored[approval] != expected:
            yield f"{approval} is stored as {stored[approval]}, and {winners[approval]} won"


# Forks and hand-offs.


def hand_offs_are_stored_once(session):
    stored = [row["agent"]["name"] for row in rows_of(session, "agent_changed")]
    if stored != session["hand_offs"]:
        yield f"it went to {stored}, and its client was told of {session['hand_offs']}"


def a_new_agent_is_briefed(session):
    """Its first prompt has the brief, which quotes the first prompt of the conversation so far."""
    changes = rows_of(session, *BRIEFS)
    for row, following in zip(changes, [*changes[1:], None], strict=False):
        given = _given_tokens(session["transcript"][: row["seq"]])
        end = _time_of(following) if following else float("inf")
        acts = [act for act in acts_of(session, "prompt") if _time_of(row) < act["time"] < end]
        if (
            given
            and acts
            and not all(x in acts[0]["text"] for x in (BRIEFS[row["kind"]], given[0]))
        ):
            yield f"after row {row['seq']} the agent was first told {acts[0]['text']!r:.300}"


def a_fork_has_the_files_of_its_turns(session):
    copied = session["transcript"][: _copied_count(session["transcript"])]
    done = {row["tool_id"] for row in copied if row.get("status") == "ok"}
    for row in (row for row in copied if row["kind"] == "tool_started" and row["tool_id"] in done):
        made = re.search(r"touch (\w+)", row["summary"])
        if made and made[1] not in session["first_files"]:
            yield f"it lacks {made[1]}, which row {row['seq']} made"


def forks_hold_their_parents_turns(evidence):
    by_id = {session["id"]: session for session in evidence["sessions"]}
    for fork in (session for session in by_id.values() if session["parent"]):
        [end], parents = rows_of(fork, "history_inherited"), by_id[fork["parent"]]["transcript"]
        later = [row["seq"] for row in parents if row["kind"] == "turn_started"][end["turn"] :]
        wanted = _given_tokens(parents[: later[0] - 1] if later else parents)
        if (copied := _given_tokens(fork["transcript"][: end["seq"]])) != wanted:
            yield f"{fork['name']} has {copied[-5:]} where its parent had {wanted[-5:]}"


def _given_tokens(rows):
    """The tokens of the prompts that began or joined a turn, in that order."""
    texts = {row["seq"]: row["text"] for row in rows if row["kind"] == "prompt_queued"}
    turns = (row for row in rows if row["kind"] in ("turn_started", "turn_steered"))
    return [token for row in turns for token in TOKEN.findall(texts.pop(row.get("prompt"), ""))]


def _time_of(row):
    return datetime.fromisoformat(row["time"]).timestamp()


# Workflows, the indexes and the page's feed.


def each_task_lands_once_and_in_order(evidence):
    for flow in evidence["workflows"]:
        name, after, order = flow["name"], flow["after"], flow["commits"]
        if flow["status"] != "landed" or sorted(order) != sorted(after):
            yield f"{name} is {flow['status']} with the commits {order}: {flow['reasons']}"
        elif any(order.index(first) > order.index(task) for task in after for first in after[task]):
            yield f"{name} landed in the order {order}"
        if flow["files"] != {f"{name}-{task}.txt": "done" for task in after}:
            yield f"{name} landed the files {flow['files']}"


def each_task_is_started_once(evidence):
    for flow in evidence["workflows"]:
        sessions = [{"transcript": rows} for rows in flow["transcripts"]]
        prompts = [row for session in sessions for row in rows_of(session, "prompt_queued")]
        given = sum(row["origin"] != "recovery" for row in prompts)
        if not given == len(sessions) == len(flow["after"]):
            yield f"{flow['name']} has {len(sessions)} sessions, with {given} prompts"
        yield from (how for session in sessions for how in transcript_is_whole(session))


def lookups_find_what_was_acknowledged(evidence):
    """One may fail, with an error, only if its index or its server was struck while it ran."""
    excuses = {"search_failed": "search index", "outcome_unknown": "command server"}
    for lookup in evidence["lookups"]:
        if lookup["found"].count(lookup["wanted"]) == 1:
            continue
        struck = (
            f for f in evidence["faults"] if f.get("target") == excuses.get(lookup["error"], "")
        )
        if not any(
            lookup["began"] - STRUCK_S < f["time"] < lookup["ended"] + STRUCK_S for f in struck
        ):
            yield str(lookup)


def feed_ends_with_the_present(evidence):
    present = {session["id"]: "idle" for session in evidence["sessions"] if not session["parent"]}
    if evidence["feed"] != present:
        yield f"it has {evidence['feed']}"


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
        if not (
            agent["may_refuse"]
            or "was_handed_over" in agent
            or {agent["pid"], agent["worker"]} & killed
        ):
            yield f"agent {agent['pid']} was replaced unharmed"
    kills = sum(pid in killed for pid in (*workers, *(agent["pid"] for agent in agents)))
    if session["restarts"] > kills:
        yield f"it counts {session['restarts']} restarts for {kills} kills"


def _agents(session):
    """One that is asked to resume a conversation that never took a prompt refuses, and is ended."""
    agents, worker, is_empty = [], None, True
    for row in session["transcript"][_copied_count(session["transcript"]) :]:
        match row["kind"]:
            case "agent_changed":
                is_empty = True
                for agent in agents[-1:]:
                    agent["was_handed_over"] = True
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
    hand_offs_are_stored_once,
    a_new_agent_is_briefed,
    a_fork_has_the_files_of_its_turns,
    no_agent_acts_after_its_successor_starts,
    restarts_are_explained_by_faults,
    siblings_are_undisturbed,
)
RUN_RULES = (
    forks_hold_their_parents_turns,
    each_task_lands_once_and_in_order,
    each_task_is_started_once,
    lookups_find_what_was_acknowledged,
    feed_ends_with_the_present,
    no_two_agents_live_at_once,
    nothing_leaks,
)
