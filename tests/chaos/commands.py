"""The methods of `Client` that a user needs, as real `nucleic` commands."""

import json
from collections import Counter
from types import SimpleNamespace

from nucleic.api import NucleicError
from tests.support.command_servers import LIST_IMPORTS, was_served

_DELIVERY_FLAGS = {"queue": [], "steer": ["--steer"], "interrupt": ["--interrupt"]}


class Commands:
    def __init__(self, nucleic):
        self.counts = Counter()
        self._nucleic = nucleic

    def __getattr__(self, name):
        """A command server runs only the quick commands, so the rest stay in this process."""
        return getattr(self._nucleic.client, name)

    def send(self, session, text, delivery="queue"):
        self._run("send", session, text, *_DELIVERY_FLAGS[delivery])

    def interrupt(self, session):
        self._run("interrupt", session)

    def approve(self, approval):
        self._run("approve", approval)

    def deny(self, approval, message=None):
        self._run("deny", approval, *(["-m", message] if message else []))

    def search(self, text):
        return [SimpleNamespace(**hit) for hit in json.loads(self._run("search", text))]

    def session(self, name):
        return SimpleNamespace(**json.loads(self._run("show", name)))

    def _run(self, *arguments):
        done = self._nucleic.cli(*arguments, "--json", code=None, env=LIST_IMPORTS)
        said = [line for line in done.stderr.splitlines() if not line.startswith("import time:")]
        errors = [json.loads(line)["error"] for line in said if line.startswith('{"error"')]
        if errors and errors[0]["code"] == "outcome_unknown":
            self.counts["lost with their server"] += 1
        else:
            self.counts["served" if was_served(done.stderr) else "in their own process"] += 1
        if errors:
            raise NucleicError(**errors[0])
        assert done.returncode == 0, f"{arguments}: {done.returncode} {said}"
        return done.stdout
