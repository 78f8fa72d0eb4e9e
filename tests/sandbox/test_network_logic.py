"""What becomes of a sandbox's connections, in the simulation, and what the mode `all` allows."""

import contextlib
import itertools
from dataclasses import replace

import pytest

from nucleic.approvals.assessment import PathContext
from nucleic.approvals.explanations import why_asked
from nucleic.approvals.rules.matching import Rule
from nucleic.core import limits
from nucleic.core.destinations import HostList
from nucleic.core.errors import NucleicError
from nucleic.core.session.commands import Configure, Decide, Interrupt, Reconsider, Send
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Action, Decision
from nucleic.operations.authorisation import mode_for_child
from nucleic.store.config.user_config import Config
from nucleic.store.files import DiskFull
from nucleic.workers.logic.agent_lifecycle import START_TIMEOUT_S
from nucleic.workers.logic.network_access import HostNeeds
from nucleic.workers.logic.network_requests import Requester
from tests.approvals.test_rules import verdict
from tests.support.simulation import Crash, Simulation


def requester(role="agent"):
    return Requester(role, HostNeeds(HostList(["api.example"]), HostList(["*.stats.example"])))


def in_turn(hosts=(), **setup):
    config = {"sandbox": {"hosts": list(hosts)}}
    return Simulation(config=config, sandbox=True, approve="all", **setup).come_up(), requester()


def decide(sim, **decision):
    sim.command(Decide(approval=sim.state.waiting[0].id, decision=Decision(**decision), by="user"))


def fetch_rule(effect, host):
    return Rule(id=effect, effect=effect, fetch=host, risk="network")


def asked(sim):
    return [request.summary for request in sim.state.waiting]


def blocked(sim):
    return [notice.text for notice in sim.events("notice") if notice.code == "sandbox_blocked"]


def test_a_host_is_one_request_and_its_answer_lasts_until_the_turn_ends():
    sim, agent = in_turn(["pypi"])
    first, second, other = (sim.connect(agent, h) for h in ("a.example", "a.example:80", "b.org"))
    assert (asked(sim), sim.holds_slot) == (["a.example", "b.org"], False)
    decide(sim, allow=True)
    assert (first, second, other) == ([True], [True], [])
    decide(sim, allow=False)
    assert (other, sim.status, sim.holds_slot) == ([False], "running", True)
    assert [sim.connect(agent, host) for host in ("a.example", "b.org")] == [[True], [False]]
    assert not any("decide" in message for message in sim.written)
    [notice] = blocked(sim)
    assert notice.endswith('hosts = ["pypi", "b.org"]')

    sim.finish()
    assert (sim.connect(agent, "a.example"), sim.status) == ([False], "idle")
    assert sim.connect(agent, "pypi.org") == [True]
    sim.command(Send(text="more"))
    assert sim.connect(agent, "a.example") == sim.connect(agent, "b.org") == []
    assert asked(sim) == ["a.example", "b.org"]


def test_only_fetch_rules_and_the_configuration_decide():
    sim, agent = in_turn(["*.listed.example", "on.stats.example"], on_ask="deny")
    sim.rules = [Rule(effect="allow", tool="*", risk="unknown"), fetch_rule("allow", "*.ruled.org")]
    sim.rules += [fetch_rule("deny", host) for host in ("bad.*", "api.example")]
    sim.rules += [fetch_rule("ask", "ask.*"), fetch_rule("allow", "r.stats.example")]
    sim.rules += [fetch_rule("allow", "127.0.0.1")]
    passing = ["api.example", "ask.listed.example", "on.stats.example"]
    passing += ["a.ruled.org", "r.stats.example"]
    refused = ["bad.listed.example", "ask.ruled.org", "new.example", "127.0.0.1:22"]
    for host in [*passing, *refused, "off.stats.example"] * 2:
        assert sim.connect(agent, host) == [host in passing], host
    requests = sim.events("approval_requested")
    assert [each.summary for each in requests if each.automatic] == [*passing[3:], *refused]
    deciders = [each.by for each in sim.events("approval_resolved")]
    assert deciders == ["rule:allow"] * 2 + ["rule:deny"] + ["on-ask"] * 3
    assert len(blocked(sim)) == len(refused)
    assert "your rule denies bad.*" in blocked(sim)[0]
    assert '"127.0.0.1:22"' in requests[-1].no_rule_because


def test_a_change_of_rules_or_settings_settles_what_waits():
    sim, agent = in_turn()
    ruled, listed, other_port, left = (
        sim.connect(agent, host) for host in ("a.org", "b.org:443", "b.org:22", "c.org")
    )
    sim.rules = [fetch_rule("allow", "a.org")]
    sim.config = Config.model_validate({"sandbox": {"hosts": ["b.org:443"]}})
    sim.command(Reconsider())
    assert (ruled, listed, other_port, asked(sim)) == ([True], [True], [], ["c.org", "b.org"])
    decide(sim, allow=True)
    sim.rules += [fetch_rule("deny", "c.org")]
    assert (left, sim.connect(agent, "c.org")) == ([True], [False])
    sim.command(Configure(on_ask="deny"))
    assert (other_port, sim.status) == ([False], "running")


ENDINGS = {
    "turn": lambda sim: sim.finish(),
    "agent": lambda sim: sim.agent_dies(),
    "interrupt": lambda sim: sim.command(Interrupt()),
    "shutdown": lambda sim: sim.controller.on_shutdown("it was killed"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_ending_abandons_the_request_and_refuses_its_connections(ending):
    sim, agent = in_turn()
    answers = sim.connect(agent, "a.example")
    ENDINGS[ending](sim)
    assert [each.decision for each in sim.events("approval_resolved")] == ["abandoned"]
    assert answers == [False]
    if ending != "agent":  # Its successor is starting, and may ask.
        assert sim.connect(agent, "a.example") == [False]


def test_denying_and_stopping_interrupts_the_agent():
    sim, agent = in_turn()
    answers = sim.connect(agent, "a.example")
    decide(sim, allow=False, stop=True)
    assert (answers, sim.written[-1]) == ([False], {"interrupt": True})
    sim.finish("interrupted")
    assert sim.status == "interrupted"


@pytest.mark.parametrize("fault", ["crash", "disk"])
def test_nothing_passes_unrecorded_whichever_step_fails(fault):
    for steps in itertools.count():
        (sim, agent), answers = in_turn(), []
        sim.rules = [fetch_rule("allow", "ruled.example")]
        sim.steps_to_crash, sim.journal.room = (steps, None) if fault == "crash" else (None, steps)
        with contextlib.suppress(Crash, DiskFull):
            answers += [sim.connect(agent, "ruled.example")]
            answers += [sim.connect(agent, "a.example")]
            if sim.state.waiting:
                decide(sim, allow=True)
        stored = [row.event for row in sim.journal.rows[: sim.journal.synced]]
        allowed = [each for each in stored if getattr(each, "decision", None) == "allow"]
        assert answers.count([True]) <= len(allowed)
        if answers == [[True], [True]]:
            break
        sim.journal.room = None
        if fault == "crash":
            sim.start_worker()
            assert not sim.state.pending
        else:
            sim.controller.on_tick()
            assert (answers[0], asked(sim), len(sim.state.pending)) == ([True], ["a.example"], 1)
    assert steps > 3


def test_a_flood_of_hosts_or_connections_is_bounded():
    sim, agent = in_turn()
    retries = [sim.connect(agent, "a.example") for _ in range(limits.NETWORK_WAITING_MAX + 2)]
    assert retries == [[False]] * 2 + [[]] * limits.NETWORK_WAITING_MAX
    for number in range(300):
        sim.connect(agent, f"host{number}.example")
    assert len(asked(sim)) == limits.NETWORK_REQUESTS_MAX
    sim.command(Configure(on_ask="deny"))
    assert all(sim.connect(agent, f"host{number}.org") == [False] for number in range(300))
    assert len(sim.events("approval_requested")) == limits.NETWORK_HOSTS_MAX
    assert len(blocked(sim)) == limits.NETWORK_NOTICES_MAX + 1


def test_set_up_and_a_starting_agent_may_wait_for_a_person_without_holding_others_up():
    sim = Simulation(sandbox=True, scripts=e.Scripts(setup="make"))
    sim.answer_one()
    script = requester("setup")
    sim.setup_slot.reset_mock()
    allowed, abandoned = sim.connect(script, "a.example"), sim.connect(script, "b.example")
    assert (sim.status, sim.setup_slot.release.called) == ("waiting", True)
    decide(sim, allow=True)
    decide(sim, allow=False)
    assert (allowed, abandoned, sim.setup_slot.take.called) == ([True], [False], True)
    abandoned = sim.connect(script, "c.example")
    sim.answer_owed()
    assert (abandoned, sim.status) == ([False], "starting")

    answers = sim.connect(requester(), "a.example")
    sim.advance(10 * START_TIMEOUT_S)
    assert (asked(sim), sim.holds_slot) == (["a.example"], False)
    sim.come_up()
    assert (sim.prompts, sim.launches) == (["first"], [False])
    decide(sim, allow=True)
    assert answers == [True]


def test_an_interrupt_abandons_the_request_of_a_set_up():
    sim, script = Simulation(sandbox=True, scripts=e.Scripts(setup="make")), requester("setup")
    sim.answer_one()
    answers = sim.connect(script, "a.example")
    sim.command(Interrupt())
    assert answers == sim.connect(script, "a.example") == [False]
    assert (sim.status, sim.state.interrupting) == ("interrupted", False)


def test_the_mode_all_allows_what_a_sandbox_bounds_unless_a_deny_rule_names_it(tmp_path):
    context = PathContext(str(tmp_path), str(tmp_path), str(tmp_path / "home"))
    rules = [("ask", "command", "rm *"), ("ask", "tool", "*"), ("deny", "command", "git push *")]

    def decision(call, **options):
        return verdict(context, call, *rules, mode="all", **options).decision

    calls = ["rm -rf /", "eval $x", "if (", Action(verb="edit", paths=("/etc/hosts",))]
    calls += [Action(verb="read", paths=(".env",)), Action(verb="fetch", url="https://a.example")]
    assert [decision(call) for call in calls] == ["allow"] * len(calls)
    assert decision("ls && git push origin") == "deny"
    assert decision("touch a", planning=True) == "ask"
    opaque = verdict(context, Action(), mode="all", tool="mcp__mail__send")
    assert opaque.decision == "ask"
    assert "--approve" not in why_asked(opaque, planning=False, is_sandboxed=True)
    risky = verdict(context, "eval $x", mode="auto")
    assert "--approve all" in why_asked(risky, planning=False, is_sandboxed=True)
    assert "--approve" not in why_asked(risky, planning=False)


def test_neither_a_command_nor_an_agent_gets_past_the_need_for_a_sandbox():
    with pytest.raises(NucleicError, match="needs a sandbox"):
        Simulation().command(Configure(approve="all"))
    parent = in_turn()[0].state
    place = parent.setup.place
    with pytest.raises(NucleicError, match="without a sandbox"):
        mode_for_child(parent, "ask", "ask", place, (), ())
    narrower = replace(parent, approve="auto")
    assert mode_for_child(narrower, None, "all", place, (), (), is_sandboxed=True) == "auto"
