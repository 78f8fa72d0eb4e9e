"""Workflow files, run on the stand-in agents."""

import pytest

from nucleic.api import NucleicError
from nucleic.core.workflows import prompts, reviews
from tests.support.reboots import reboot
from tests.support.repositories import commit_files, git
from tests.support.waiting import PATIENCE_S, until
from tests.support.workflows import (
    APPROVE,
    ended,
    start_workflow,
    statuses,
    subjects,
    task_of,
    toml_of,
    with_scripts,
)


@pytest.mark.long
def test_tasks_build_on_their_dependencies_and_a_failure_skips_only_its_own(nucleic):
    told = nucleic.root / "told"
    nucleic.configure(f'[notify]\ncommand = "echo $NUCLEIC_TEXT >> {told}"')
    with_scripts(nucleic, {prompts.FEEDBACK_OPENING: "SAY: I cannot."})
    tasks = {
        "top": "Top\nWRITE: top.txt top\nSAY: The top is made.",
        "left": {"prompt": "Left\nRUN: cp top.txt left.txt", "after": ["top"]},
        "right": {"prompt": "Right\nRUN: cp top.txt right.txt", "after": ["top"], "agent": "codex"},
        "bottom": {
            "prompt": "Bottom\nRUN: cat left.txt right.txt > b.txt",
            "after": ["left", "right"],
        },
        "bad": "Bad\nWRITE: bad.txt x",
        "later": {"prompt": "Later\nWRITE: later.txt x", "after": ["bad"]},
        "idle": "SAY: Which one do you mean?",
    }
    main = git(nucleic.repo, "rev-parse", "HEAD")
    flow = ended(nucleic, start_workflow(nucleic, tasks, check="test ! -e bad.txt"), "failed")
    landed = dict.fromkeys(("top", "left", "right", "bottom"), "landed")
    assert statuses(flow) == landed | {"bad": "failed", "later": "skipped", "idle": "failed"}
    assert (flow.branch, flow.exit_code) == ("workflow/day", 4)
    assert git(nucleic.repo, "rev-parse", "HEAD") == main
    assert git(nucleic.repo, "show", "workflow/day:b.txt") == "top\ntop"
    assert "Which one do you mean?" in task_of(flow, "idle").reason
    left = nucleic.client.session(task_of(flow, "left").session)
    assert left.status == "archived" and "The top is made." in nucleic.prompts_received(left)[0]
    assert flow.cost_usd == round(sum(task.cost_usd or 0 for task in flow.tasks), 9) > 0

    bad = nucleic.client.session(task_of(flow, "bad").session)
    assert bad.status == "failed" and "workflow resume" in bad.fix
    nucleic.ask(bad, "RUN: mv bad.txt good.txt")
    tasks |= {"idle": "Idle\nWRITE: idle.txt x", "top": "Edited after it landed"}
    (nucleic.root / "day.toml").write_text(toml_of(tasks, check="test ! -e bad.txt"))
    assert nucleic.client.resume_workflow("day").status == "running"
    flow = ended(nucleic, flow)
    assert sorted(subjects(nucleic, flow)) == sorted(name.title() for name in tasks)
    assert [len(task.sessions) for task in flow.tasks] == [1, 1, 1, 1, 1, 1, 2]
    assert task_of(flow, "bad").rounds == 3
    expected = ["Workflow day has failed", f"{bad.name} has finished", "Workflow day has finished"]
    until(lambda: told.read_text().splitlines() == expected, told.read_text)


@pytest.mark.long
def test_after_a_reboot_or_a_stop_nothing_spends_until_it_is_resumed(nucleic):
    nucleic.configure("max_running = 2")
    at_work, in_review = nucleic.gate(), nucleic.gate()
    holds = {reviews.OPENING: f"HOLD: {in_review}\n{APPROVE}", "was cut off": f"HOLD: {at_work}"}
    with_scripts(nucleic, holds)
    tasks = {
        "busy": f"Busy\nWRITE: busy.txt x\nHOLD: {at_work}",
        "judged": {"prompt": "Judged\nWRITE: judged.txt x", "review": "codex"},
        "third": {"prompt": "Third\nWRITE: third.txt x", "after": ["busy"]},
    }
    flow = start_workflow(nucleic, tasks)

    def until_both_hold(times):
        until(lambda: len(nucleic.acts("holding")) == 2 * times, "the agent and the reviewer")
        return len(nucleic.acts("prompt"))

    def assert_stays(status, prompts_so_far):
        nucleic.client.start_service()
        until(lambda: not any((nucleic.home / "workflows" / "awake").iterdir()), "the engine")
        now = ended(nucleic, flow, status)
        assert "workflow resume" in now.fix and "landed" not in statuses(now).values()
        assert not any(each.busy for each in nucleic.client.sessions())
        assert len(nucleic.acts("prompt")) == prompts_so_far
        nucleic.client.resume_workflow(flow.id)

    prompts_so_far = until_both_hold(1)
    reboot(nucleic)
    assert nucleic.client.workflow(flow.id).status == "interrupted"
    assert_stays("interrupted", prompts_so_far)

    prompts_so_far = until_both_hold(2)
    with pytest.raises(NucleicError, match="running already"):
        start_workflow(nucleic, tasks)
    assert nucleic.client.stop_workflow("day").status == "stopped"
    assert_stays("stopped", prompts_so_far)

    prompts_so_far = until_both_hold(3)
    nucleic.client.stop_service()
    assert_stays("interrupted", prompts_so_far)
    at_work.touch(), in_review.touch()
    flow = ended(nucleic, flow)
    assert sorted(subjects(nucleic, flow)) == ["Busy", "Judged", "Third"]
    assert [len(task.sessions) for task in flow.tasks] == [1, 1, 1]


@pytest.mark.long
def test_a_request_needs_a_person_and_an_agent_cannot_edit_its_own_workflow(nucleic):
    file = nucleic.repo / "day.toml"
    tasks = {
        "asks": {"prompt": "Asks\nRUN: echo '# mine' >> day.toml", "approve": "ask"},
        "never": {"prompt": "WRITE: b.txt x", "check": "false", "rounds": 1, "after": ["asks"]},
    }
    commit_files(nucleic.repo, {"day.toml": toml_of(tasks, into="trunk")})
    flow = nucleic.client.start_workflow(file.read_text(), file=str(file), repo=nucleic.repo)
    waiting = ended(nucleic, flow, "waiting")
    assert waiting.exit_code == 3 and waiting.fix == "nucleic approvals day-asks"
    nucleic.client.approve(nucleic.client.approvals()[0].id)
    flow = nucleic.client.wait_for_workflow(flow.id, through_approvals=True, timeout_s=PATIENCE_S)
    assert statuses(flow) == {"asks": "landed", "never": "failed"}
    assert file.read_text().endswith("# mine\n")
    with pytest.raises(NucleicError, match="own tasks has edited"):
        nucleic.client.resume_workflow(flow.id)


def test_check_names_what_is_wrong_and_starts_nothing(unstarted):
    a, b = {"prompt": "A", "after": ["b"]}, {"prompt": "B", "after": ["a"]}
    wrong = {
        toml_of({"a": a, "b": b}): "cycle: (a after b after a|b after a after b)",
        toml_of({"a": a, "bb": "B"}): "'a' comes after 'b', which is no task; the nearest is 'bb'",
        toml_of({"a": {"prompt": "A", "afer": []}}): "'task.0.afer' is not a known key.*after",
        toml_of({"a": "A"}, review="nobody"): "No agent is called 'nobody'",
        toml_of({"a": "A"}, attempts=["claude", "gemini"]): "gemini",
        toml_of({"a": "A"}, approve="all"): "needs a sandbox",
        toml_of({"a": "A"}, into="-x y"): "not a valid branch name",
        toml_of({"a": "A"}, rounds=0): "'rounds' is wrong",
        toml_of({"a b": "A"}): "'a b' cannot be used",
        toml_of({"a": " "}): "is empty",
        toml_of({"a": "A"}) + '[[task]]\nname = "a"\nprompt = "B"': "two tasks are called 'a'",
        toml_of({}): "0 .*task",
    }
    for text, cause in wrong.items():
        for operation in (unstarted.client.check_workflow, unstarted.client.start_workflow):
            with pytest.raises(NucleicError, match=cause):
                operation(text, repo=unstarted.repo)
    assert git(unstarted.repo, "branch", "--list", "workflow/*") == ""
    assert unstarted.client.workflows() == [] and not unstarted.client.service_status().running

    tasks = {"a": a | {"agent": "codex", "review": ""}, "b": {"prompt": "B", "check": "true"}}
    text = toml_of(tasks, review="codex", attempts=["claude", "codex"], budget_usd=5)
    plan = unstarted.client.check_workflow(text, repo=unstarted.repo)
    assert [(t.agents, t.review, t.approve, t.depth) for t in plan.tasks] == [
        (["codex"], None, "auto", 1),
        (["claude", "codex"], "codex", "auto", 0),
    ]
    assert (
        "no check or reviewer for a," in plan.warnings[0]
        and "codex reports no cost" in plan.warnings[1]
    )
