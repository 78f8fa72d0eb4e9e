"""`approve`, `deny` and `answer` with a session, with several ids, and with nothing named."""

import contextlib
import json

import pytest

from nucleic.api import Client
from tests.support.terminal import Terminal
from tests.support.waiting import until


def waiting(nucleic, session, count):
    def found():
        requests = nucleic.client.approvals(session.id)
        return requests if len(requests) == count else None

    return until(found, f"{count} requests")


def decisions(nucleic, session):
    return [row["decision"] for row in nucleic.events(session, "approval_resolved")]


def test_a_session_stands_for_its_one_request(nucleic, command, monkeypatch):
    script = "RUN: touch a\nALSO: RUN: touch b\nASK: Which? | red | blue\nRUN: touch c\n"
    session = nucleic.run(f"{script}RUN: touch d\nRUN: touch e", name="job-2")
    ids = [request.id for request in waiting(nucleic, session, 2)]
    code, _, said = command("approve", "job-2")
    assert (code, "touch a" in said, ids[1] in said) == (5, True, True)
    assert [command(verb)[0] for verb in ("approve", "deny", "answer")] == [2, 2, 2]
    assert command("deny", ids[0], "typo")[0] == 1
    assert decisions(nucleic, session) == []
    assert [row["id"] for row in json.loads(command("deny", *ids, "--json")[1])] == ids

    question = nucleic.approval(session)
    answered = json.loads(command("answer", "job-2", "blue", "--json")[1])
    assert answered == {"id": question.id, "decision": "allow"}
    request = nucleic.approval(session)
    assert command("approve", "job-2")[:2] == (0, f"Allowed {request.id} (Bash: touch c).\n")

    stale = nucleic.approval(session)
    nucleic.client.deny(stale.id)
    later = nucleic.approval(session)
    with monkeypatch.context() as patch:
        patch.setattr(Client, "approvals", lambda *_: [stale])
        assert "already denied" in command("approve", "job-2")[2]
    code, out, _ = command("deny", stale.id, later.id)
    assert (code, out) == (5, f"Denied {later.id}.\n")
    nucleic.settle(session)
    assert "has no request waiting" in command("approve", "job-2")[2]


@pytest.mark.long
def test_a_terminal_is_shown_each_request_and_answers_only_that_one(nucleic):
    def terminal(*words, **options):
        opened = Terminal(nucleic.argv(*words), nucleic.env, nucleic.repo, **options)
        return contextlib.closing(opened)

    session = nucleic.run("RUN: touch a\nRUN: touch b\nRUN: touch c\nASK: Which? | red | blue")
    first = nucleic.approval(session)
    with terminal("approve", typed_ahead="y\r") as screen:
        screen.see("│ $ touch a", "Allow? [y/n]")
        nucleic.client.deny(first.id)
        nucleic.approval(session)
        screen.type("y\r")
        assert (screen.exit_code(), "already denied" in screen.text) == (5, True)
    for words, prompt, keys in (
        (["deny", "-m", "no"], "Deny? [y/n]", "y\r"),
        (["approve"], "Allow? [y/n]", "y\r"),
        (["answer"], "Answer:", "2\r"),
    ):
        nucleic.approval(session)
        with terminal(*words) as screen:
            screen.see_last(prompt)
            screen.type(keys)
            assert screen.exit_code() == 0
    nucleic.settle(session)
    assert decisions(nucleic, session) == ["deny", "deny", "allow", "allow"]
    assert nucleic.client.reply(session.id).startswith("You chose: blue\n")
