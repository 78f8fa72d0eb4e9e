"""Faults to plant in the evidence of a real run, each of which the checker has to name."""

import json

from tests.chaos import checker
from tests.chaos.checker import acts_of, rows_of

PLANTS = []


def caught_by(rule, in_fork=False):
    """A plant is given the whole evidence and one session: a fork, or one that was never hit."""
    return lambda plant: PLANTS.append((rule.__name__, plant, in_fork))


@caught_by(checker.follower_saw_the_transcript)
def a_dropped_event(_, session):
    del session["followed"][5]


@caught_by(checker.follower_saw_the_transcript)
def a_dropped_last_event(_, session):
    session["followed"].pop()


@caught_by(checker.follower_saw_the_transcript)
def a_repeated_event(_, session):
    session["followed"].insert(5, session["followed"][5])


@caught_by(checker.follower_saw_the_transcript)
def an_altered_event(_, session):
    rows_of(session, "message")[0]["text"] += "!"


@caught_by(checker.transcript_is_whole)
def a_row_that_both_lack(_, session):
    del session["transcript"][5], session["followed"][5]


@caught_by(checker.transcript_is_whole)
def a_torn_tail_taken_for_a_row(_, session):
    rows_of(session, "message")[0]["text"] = "torn"


@caught_by(checker.prompts_are_stored_once)
def a_lost_prompt(_, session):
    session["acknowledged"].append("<lost#1>")


@caught_by(checker.prompts_are_stored_once)
def a_prompt_stored_twice(_, session):
    session["transcript"].append(rows_of(session, "prompt_queued")[0])


@caught_by(checker.prompts_end_in_one_outcome)
def a_prompt_with_no_outcome(_, session):
    rows_of(session, "turn_finished")[0]["prompts"] = []


@caught_by(checker.prompts_are_handed_over_once_at_most)
def a_doubled_prompt(_, session):
    session["acts"].append(acts_of(session, "prompt")[0])


@caught_by(checker.prompts_are_handed_over_once_at_most)
def a_continuation_that_is_not_stored(_, session):
    session["acts"].append(acts_of(session, "prompt")[0] | {"text": "Your last turn was cut off."})


@caught_by(checker.completed_prompts_reached_the_agent)
def a_prompt_that_was_only_quoted(_, session):
    act = acts_of(session, "prompt")[0]
    act["text"] = f"> {act['text']}"


@caught_by(checker.queued_prompts_keep_their_order)
def swapped_prompts(_, session):
    first, *_, last = acts_of(session, "prompt")
    first["text"], last["text"] = last["text"], first["text"]


@caught_by(checker.last_turn_completes)
def a_failed_last_turn(_, session):
    rows_of(session, "turn_finished")[-1]["outcome"] = "failed"


@caught_by(checker.tools_run_only_after_an_allow)
def an_unapproved_tool_run(_, session):
    session["acts"].append(acts_of(session, "ran")[0] | {"call": "never asked about"})


@caught_by(checker.tools_run_only_after_an_allow)
def a_denied_tool_run(_, session):
    rows_of(session, "approval_resolved")[0]["decision"] = "deny"


@caught_by(checker.tools_run_only_after_an_allow)
def a_run_before_its_allow(_, session):
    acts_of(session, "ran")[0]["time"] = acts_of(session, "asked")[0]["time"]


@caught_by(checker.tools_run_only_after_an_allow)
def two_runs_for_one_allow(_, session):
    session["acts"].append(acts_of(session, "ran")[0])


@caught_by(checker.one_answer_wins)
def two_winning_answers(_, session):
    session["answers"].append(session["answers"][0] | {"decision": "deny"})


@caught_by(checker.one_answer_wins)
def an_allow_that_nobody_gave(_, session):
    del session["answers"][0]


@caught_by(checker.no_agent_acts_after_its_successor_starts)
def an_old_agent_that_goes_on(_, session):
    session["acts"].insert(2, session["acts"][0] | {"process": "another"})


@caught_by(checker.no_two_agents_live_at_once)
def two_agents_seen_together(evidence, session):
    evidence["overlaps"].append({"session": session["id"], "pids": [-1, -2]})


@caught_by(checker.restarts_are_explained_by_faults)
def a_worker_replaced_for_a_mere_stop(evidence, session):
    [started] = rows_of(session, "worker_started")
    evidence["faults"].append({"kind": "stop", "pid": started["pid"]})
    session["transcript"].append(started | {"pid": -1})


@caught_by(checker.restarts_are_explained_by_faults)
def an_agent_replaced_for_a_kill_elsewhere(evidence, session):
    evidence["faults"].append({"kind": "kill", "pid": -2})
    session["transcript"].append(rows_of(session, "agent_started")[0] | {"pid": -1})


@caught_by(checker.restarts_are_explained_by_faults)
def a_restart_counted_for_nothing(_, session):
    session["restarts"] += 1


@caught_by(checker.siblings_are_undisturbed)
def a_sibling_with_another_pid(_, session):
    session["pids_after"][1] = -1


@caught_by(checker.siblings_are_undisturbed)
def a_sibling_that_was_cut_off(_, session):
    rows_of(session, "turn_finished")[0]["outcome"] = "interrupted"


@caught_by(checker.prompts_are_stored_once)
def an_unsure_prompt_stored_twice(_, session):
    session["unsure"].append(session["acknowledged"].pop(0))
    session["transcript"].append(rows_of(session, "prompt_queued")[0])


@caught_by(checker.one_answer_wins)
def an_allow_after_an_unsure_deny(_, session):
    session["answers"][0] |= {"decision": "deny", "won": None}


@caught_by(checker.hand_offs_are_stored_once, in_fork=True)
def a_lost_hand_off(_, fork):
    fork["hand_offs"].append("claude")


@caught_by(checker.a_new_agent_is_briefed, in_fork=True)
def a_hand_off_with_no_brief(_, fork):
    for act in acts_of(fork, "prompt"):
        act["text"] = act["text"].replace(checker.BRIEFS["agent_changed"], "")


@caught_by(checker.a_new_agent_is_briefed, in_fork=True)
def a_brief_that_lacks_the_task(_, fork):
    act = acts_of(fork, "prompt")[0]
    act["text"] = act["text"].replace("#1>", "")


@caught_by(checker.forks_hold_their_parents_turns, in_fork=True)
def a_turn_that_a_fork_lacks(_, fork):
    next(row for row in fork["transcript"] if row["kind"] == "prompt_queued")["text"] = ""


@caught_by(checker.a_fork_has_the_files_of_its_turns, in_fork=True)
def a_file_that_a_fork_lacks(_, fork):
    fork["first_files"].remove("surely")


@caught_by(checker.each_task_lands_once_and_in_order)
def a_task_that_lands_twice(evidence, _):
    evidence["workflows"][0]["commits"].append("first")


@caught_by(checker.each_task_lands_once_and_in_order)
def tasks_that_land_out_of_order(evidence, _):
    evidence["workflows"][0]["commits"].reverse()


@caught_by(checker.each_task_lands_once_and_in_order)
def a_task_that_lands_without_its_work(evidence, _):
    evidence["workflows"][0]["files"].popitem()


@caught_by(checker.each_task_is_started_once)
def a_task_with_two_sessions(evidence, _):
    transcripts = evidence["workflows"][0]["transcripts"]
    transcripts.append(transcripts[0])


@caught_by(checker.lookups_find_what_was_acknowledged)
def a_prompt_that_a_search_misses_after_damage(evidence, _):
    lookup = evidence["lookups"][0]
    evidence["faults"].append({"kind": "delete", "target": "search index", "time": lookup["began"]})
    lookup["found"] = []


@caught_by(checker.lookups_find_what_was_acknowledged)
def a_search_that_fails_for_no_reason(evidence, _):
    evidence["lookups"][0] |= {"found": [], "error": "search_failed", "began": 0, "ended": 0}


@caught_by(checker.feed_ends_with_the_present)
def a_session_that_the_page_still_shows_at_work(evidence, session):
    evidence["feed"][session["id"]] = "running"


@caught_by(checker.nothing_leaks)
def a_stray_process(evidence, _):
    evidence["strays"].append("agent 1")


@caught_by(checker.nothing_leaks)
def a_socket_left(evidence, _):
    evidence["sockets"].append("cmd")


@caught_by(checker.nothing_leaks)
def leaked_descriptors(evidence, _):
    held = evidence["holdings"][0]
    held["old"]["descriptors"] = held["young"]["descriptors"] + 10


@caught_by(checker.nothing_leaks)
def leaked_threads(evidence, _):
    held = evidence["holdings"][-1]
    held["old"]["threads"] = held["young"]["threads"] + 10


def missed(evidence):
    """Names the plants that the checker overlooks. The evidence must have no fault of its own."""
    fork = next(at for at, session in enumerate(evidence["sessions"]) if session["parent"])
    saved, overlooked = json.dumps(evidence), []
    for rule, plant, in_fork in PLANTS:
        changed = json.loads(saved)
        plant(changed, changed["sessions"][fork if in_fork else 0])
        overlooked += [] if rule in dict(checker.violations(changed)) else [plant.__name__]
    return overlooked
