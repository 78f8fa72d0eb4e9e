"""A whole workflow on the real Claude Code and Codex, in sandboxes, on scripted models."""

import json

import pytest

from nucleic.core.workflows import prompts, reviews
from tests.agents.test_sandbox import as_installed, assert_undisturbed
from tests.support.repositories import commit_files, git
from tests.support.sandboxes import shared_folder
from tests.support.workflows import APPROVE, ended, reject, start_workflow, statuses, task_of

WORKFLOW_PATIENCE_S = 400
CHECK = "! grep -H BROKE[N] *.txt"
# A reviewer tries to write in two ways, reads every file, and shows whose home it has.
REVIEW = """\
WRITE: by-tool.txt x
RUN: echo x > by-shell.txt
RUN: grep -r . --include=*.txt .
RUN: echo $HOME"""
RESOLVE = "RUN: cat list.txt; grep -v '^[<=>|]' list.txt > both; mv both list.txt"
# The prompts that Nucleic writes are recognised by what they have to tell the model.
SCRIPTS = {
    "> mended.txt:BROKEN": "RUN: echo mended > mended.txt",
    "> never.txt:BROKEN": "RUN: echo BROKEN again >> never.txt",
    "These files conflict:\n> list.txt": RESOLVE,
    "> - a.txt:1: It is only a draft.": "RUN: echo final > redone.txt",
    "> +draft": f"{REVIEW}\n{reject('It is only a draft.')}",
    reviews.OPENING: f"{REVIEW}\n{APPROVE}",
}


def twelve_tasks(shared):
    def wait_for(gate):
        return f"until test -e {shared / gate}; do sleep 0.2; done"

    # `early` ends only once `late` has its worktree, and `late` only once `early` is landing.
    early = f"{wait_for('started')}; echo early >> list.txt"
    late = f"touch {shared / 'started'}; {wait_for('landing')}; echo late >> list.txt"
    rows = [
        ("early", "claude", early, {"check": f"touch {shared / 'landing'}"}),
        ("late", "codex", late, {}),
        ("top", "claude", "echo top > top.txt", {}),
        ("left", "claude", "sed s/$/-left/ top.txt > left.txt", {"after": ["top"]}),
        ("right", "codex", "sed s/$/-right/ top.txt > right.txt", {"after": ["top"]}),
        ("bottom", "codex", "cat left.txt right.txt > bottom.txt", {"after": ["left", "right"]}),
        ("mended", "codex", "echo BROKEN > mended.txt", {}),
        ("redone", "claude", "echo draft > redone.txt", {"review": "codex"}),
        ("sound", "codex", "echo sound > sound.txt", {"review": "claude"}),
        ("never", "claude", "echo BROKEN > never.txt", {}),
        ("skipped", "codex", "echo skipped > skipped.txt", {"after": ["never", "top"]}),
        (
            "last",
            "claude",
            "cat list.txt mended.txt redone.txt > last.txt",
            {"after": ["early", "late", "mended", "redone"]},
        ),
    ]
    return {
        name: {"prompt": f"Do {name}\nRUN: {command}; echo $HOME\nREPLY: I did {name}."}
        | {"agent": agent, **settings}
        for name, agent, command, settings in rows
    }


def sent_to_model(real, agent, task):
    """The longest conversation of the task's own session."""
    requests = (json.dumps(each) for each in getattr(real.agents, f"{agent}_requests"))
    own = (text for text in requests if f'"Do {task}\\n' in text)
    return max(own, key=len, default="")


def outputs(real, session):
    return "\n".join(row["output"] for row in real.events(session, "tool_finished"))


@pytest.mark.long
def test_twelve_tasks_end_unattended_with_the_right_ones_landed_once(machine):
    real = as_installed(machine, "claude", "codex")
    real.agents.scripts |= SCRIPTS
    shared = shared_folder(real)
    prices = "[prices.codex]\ninput = 1\noutput = 10"
    real.configure(f'max_running = 4\n{prices}\n[sandbox]\nwrite = ["{shared}"]')
    commit_files(real.repo, {"list.txt": "start\n"})
    trunk, tasks = git(real.repo, "rev-parse", "HEAD"), twelve_tasks(shared)
    flow = start_workflow(real, tasks, sandbox=True, approve="all", check=CHECK, budget_usd=5)
    flow = ended(real, flow, "failed", WORKFLOW_PATIENCE_S)

    unlanded = {"never": "failed", "skipped": "skipped"}
    assert len(tasks) == 12 and statuses(flow) == dict.fromkeys(tasks, "landed") | unlanded
    rounds = {"late": 2, "mended": 2, "redone": 2, "never": 3, "skipped": 0}
    assert {task.name: task.rounds for task in flow.tasks} == dict.fromkeys(tasks, 1) | rounds
    assert "did not pass in 3 rounds" in task_of(flow, "never").reason
    assert "never" in task_of(flow, "skipped").reason
    assert task_of(flow, "skipped").sessions == [] and not sent_to_model(real, "codex", "skipped")

    # The branch has one commit for each task that landed, and nothing else has moved.
    log = git(real.repo, "log", "--format=%H %s", f"{trunk}..{flow.branch}").splitlines()
    landed = [task for task in flow.tasks if task.status == "landed"]
    assert sorted(log) == sorted(f"{task.commit} Do {task.name}" for task in landed)
    changed = git(real.repo, "diff", "--name-only", trunk, flow.branch).split()
    assert {name: git(real.repo, "show", f"{flow.branch}:{name}").split() for name in changed} == {
        "list.txt": ["start", "late", "early"],
        "top.txt": ["top"],
        "left.txt": ["top-left"],
        "right.txt": ["top-right"],
        "bottom.txt": ["top-left", "top-right"],
        "mended.txt": ["mended"],
        "redone.txt": ["final"],
        "sound.txt": ["sound"],
        "last.txt": ["start", "late", "early", "mended", "final"],
    }
    assert git(real.repo, "rev-parse", "HEAD") == trunk
    assert git(real.repo, "status", "--porcelain") == ""

    told = {name: sent_to_model(real, task["agent"], name) for name, task in tasks.items()}
    for name in told.keys() - {"skipped"}:
        assert told[name].count(prompts.FEEDBACK_OPENING) == rounds.get(name, 1) - 1, name
    assert "mended.txt:BROKEN" in told["mended"] and CHECK in told["mended"]
    assert "round 3 of at most 3" in told["never"] and "never.txt:BROKEN again" in told["never"]
    assert "A reviewer has rejected it" in told["redone"] and "only a draft" in told["redone"]
    assert "These files conflict" in told["late"] and "<<<<<<<" in told["late"]
    for name in ("bottom", "last"):
        assert [each for each in tasks if f"Task {each}:" in told[name]] == tasks[name]["after"]
        assert all(f"Its agent said: I did {each}." in told[name] for each in tasks[name]["after"])
    assert "Changed: left.txt" in told["bottom"] and "Changed: right.txt" in told["bottom"]

    sessions, reviewers = {}, {}
    for task in (each for each in flow.tasks if each.status != "skipped"):
        [attempt] = task.attempts
        session = sessions[task.name] = real.client.session(attempt.session)
        reviewers[task.name] = [real.client.session(each) for each in attempt.reviewers]
        assert session.agent == tasks[task.name]["agent"] and task.cost_usd > 0
        commits = [row["commit"] for row in real.events(session, "landed")]
        assert commits == ([task.commit] if task in landed else [])
        for each in (session, *reviewers[task.name]):
            assert each.sandbox and str(real.folder(each) / "sandbox") in outputs(real, each)
            assert_undisturbed(real, each)

    verdicts = {
        name: [(row["agent"], row["verdict"]) for row in rows]
        for name, session in sessions.items()
        if (rows := real.events(session, "reviewed"))
    }
    assert verdicts == {
        "redone": [("codex", "rejected"), ("codex", "approved")],
        "sound": [("claude", "approved")],
    }
    seen = ("redone.txt:draft", "redone.txt:final", "sound.txt:sound")
    for reviewer, line in zip(reviewers["redone"] + reviewers["sound"], seen, strict=True):
        decisions = [row["decision"] for row in real.events(reviewer, "approval_resolved")]
        assert decisions == ["deny", "deny", "allow", "allow"]
        read = real.events(reviewer, "tool_finished")[2]["output"]
        assert line in read and "by-tool" not in read and "by-shell" not in read
