"""Workflow files, run on the stand-in agents."""

from nucleic.core.workflows import prompts
from tests.support.repositories import git
from tests.support.waiting import until
from tests.support.workflows import (
    ended,
    start_workflow,
    statuses,
    subjects,
    task_of,
    toml_of,
    with_scripts,
)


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
    expected = ["Workflow day has failed", f"{bad.name} has finished", "Workflow day has finished"]
    until(lambda: told.read_text().splitlines() == expected, told.read_text)
