"""Faults are planted in the evidence of a real, calm run, and the checker has to name each."""

import ast
import copy
import sys
from pathlib import Path

from tests.chaos import checker
from tests.chaos.checker import acts_of, rows_of
from tests.chaos.runner import Run

PLANTS = []


def caught_by(rule):
    """A plant is given the whole evidence and one of its sessions, which had two turns."""
    return lambda plant: PLANTS.append((rule.__name__, plant))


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


def test_the_checker_catches_every_planted_fault(unstarted):
    calm = Run(unstarted, seed=0, sessions=2, faults=0).carry_out()
    assert checker.violations(calm) == []
    for rule, plant in PLANTS:
        for number in range(len(calm["sessions"])):
            evidence = copy.deepcopy(calm)
            plant(evidence, evidence["sessions"][number])
            assert rule in dict(checker.violations(evidence)), plant.__name__


def test_every_rule_has_a_planted_fault():
    rules = {rule.__name__ for rule in (*checker.SESSION_RULES, *checker.RUN_RULES)}
    assert {rule for rule, _ in PLANTS} == rules


def test_half_a_row_in_a_transcript_is_not_passed_over(tmp_path):
    (tmp_path / "transcript.ndjson").write_text('{"seq":1,"kind":"a"}\n{"seq":2,"kind":"b"}')
    assert list(checker.transcript_is_whole({"transcript": checker.read_transcript(tmp_path)}))


def test_the_checker_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert modules <= sys.stdlib_module_names
