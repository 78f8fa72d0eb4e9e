"""The requests of a device that may only look, answered as the gateway answers them."""

import json

from pydantic import ValidationError

from nucleic.store.home import Home
from nucleic.sync.host.dispatch import AuthenticatedDevice, Dispatcher, Request
from tests.fuzz.cases import fuzz
from tests.fuzz.dice import line_of

DEVICE = AuthenticatedDevice("d1", "phone", "view")


def requests_about(name, repo):
    """None of these waits, whatever its arguments."""
    session, day = {"session": name}, {"since": "2026-01-01", "until": "2036-01-01"}
    place = session | {"after": 1, "last": 5, "until": 9, "coalesced": True}
    return {
        "start": place,
        "stored": place,
        "sessions": {"archived": False, "status": "idle", "repo": repo, "group": "g"},
        "session": session | {"brief": True},
        "resolve": session | {"prefix": True},
        "session_at": session | {"seq": 3},
        "approvals": session,
        "reply": session,
        "comments": session,
        "trace": session | {"turn": 1},
        "diff": session | {"turn": 1, "patch": True, "paths": ["a.txt"]},
        "script_output": session | {"script": "setup", "offset": 0},
        "attachment": session | {"seq": 2, "index": 0},
        "search": {"text": 'hello "a b"', "since": "2026-01-01", "agent": "claude", "limit": 5},
        "usage": day,
        "audit_summary": session | day,
        "rules": {"repo": repo},
        "proposed_rules": {"approval": "a1", "scope": "repo"},
        "workflow": {"workflow": "w"},
        "compare": {"sessions": [name, name]},
    }


def test_no_request_meets_an_internal_error(nucleic):
    session = nucleic.settle(nucleic.run("SAY: hello", name="first"))
    seeds = requests_about(session.name, str(nucleic.repo))
    dispatcher = Dispatcher(Home.at(nucleic.home), lambda: nucleic.env, lambda: False)

    def check(dice):
        op = dice.choice([*seeds])
        args = json.loads(line_of(dice.changed_value(seeds[op], seeds.values())))
        try:
            request = dice.show(Request(id="0" * 16, op=op, args=args))
        except ValidationError:
            return
        answer = json.loads(dispatcher.answer(DEVICE, request, lambda _note: None))
        assert answer["id"] == request.id
        assert "result" in answer or answer["error"]["code"] != "internal", answer

    fuzz(check, cases=100)
