"""Stored transcripts with decisions on chosen days, and the ledger as it is on disk."""

import json

from nucleic.core.transcript import events as e
from nucleic.core.transcript import records
from nucleic.store.home import Home
from tests.support.sample_events import stored_session

SECRET = "hunter2-canary"


def asked(approval="a-1", **fields):
    known = {"tool": "Bash", "summary": SECRET, "input": {"command": SECRET}, "risk": "execute"}
    return e.ApprovalRequested(id=approval, **known | {"classifier": "shell"} | fields)


def resolved(approval="a-1", **fields):
    return e.ApprovalResolved(id=approval, **{"decision": "allow", "by": "user"} | fields)


class Stored:
    """A session whose rows carry the times that a test gives them."""

    def __init__(self, root, session_id="s1", name=SECRET):
        self.folder = stored_session(root, session_id=session_id, name=name)
        self.home = Home.at(root)
        self.seq = 1

    def add(self, time, *events):
        time = records.timestamp(records.epoch_s(time))
        with self.folder.transcript.open("ab") as file:
            for event in events:
                self.seq += 1
                file.write(records.stamp(self.folder.id, self.seq, time, event).line + b"\n")

    def decide(self, day, **fields):
        """Asked at noon, and answered 1.5 s later. Returns the answer's seq."""
        approval = f"{self.folder.id}-{self.seq}"
        self.add(f"{day}T12:00:00Z", asked(approval))
        self.add(f"{day}T12:00:01.5Z", resolved(approval, **fields))
        return self.seq


def ledger_text(root):
    return "".join(file.read_text() for file in sorted(root.glob("ledger/*/*.ndjson")))


def ledger_rows(root):
    return [json.loads(line) for line in ledger_text(root).split("\n")[:-1]]
