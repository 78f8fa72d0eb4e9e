"""A host with the client's methods, whose state a test sets by hand."""

import contextlib
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

from nucleic.api import Agent, Approval, Diff, FileChange, Rule, Session, UsageSummary, UsageTotal
from nucleic.core.session.admission import options_for
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Capabilities
from nucleic.core.transcript.records import stamp, timestamp
from nucleic.operations.sessions.changes import changes_between

EVERYTHING = Capabilities(modified_input=True, deny_message=True)
PATCH = "diff --git a/cart.py b/cart.py\n@@ -1 +1 @@\n-total = 0\n+total = sum(lines)\n"
_CHANGING = {
    *("approve", "approve_always", "deny", "answer", "run", "send", "interrupt", "kill"),
    *("resume", "merge", "remove", "trust", "rewind", "undo_rewind", "fork", "handoff", "unsend"),
    *("check", "update", "restore", "import_conversation", "mark_seen"),
    *("add_comment", "drop_comment", "send_comments", "pull_request", "stop_watch"),
    *("start_workflow", "stop_workflow", "resume_workflow", "remove_workflow", "draft_workflow"),
    "best_of",
}


def session(name, status="idle", repo="shop", **facts):
    usual = {"agent": "claude", "turns": 1, "target": "main", "base": "main", "seq": 1}
    created_at = timestamp(time.time() - 2.5 * 3600)
    places = {"repo": f"/code/{repo}", "worktree": f"/trees/{name}"}
    return Session(
        id=name, name=name, status=status, created_at=created_at, **usual | places | facts
    )


def needing(need, text):
    return {"needs": need, "needs_text": text, "needs_since": timestamp(time.time() - 1.5 * 3600)}


def request(name, command="npm test", risk="execute", kind="tool", can=EVERYTHING, **facts):
    options = options_for(e.Request(approval_kind=kind, tool="", summary="", input={}), can)
    usual = dict.fromkeys(("diff", "url", "plan", "reason")) | {"paths": [], "questions": []}
    usual |= {"id": f"{name}-1", "tool": "Bash", "cwd": f"/trees/{name}"}
    usual |= {"input": {"command": command}, "requested_at": timestamp(time.time())}
    return Approval(
        session=name,
        session_name=name,
        agent="claude",
        kind=kind,
        risk=risk,
        summary=command or "",
        command=command,
        options=list(options),
        **usual | facts,
    )


def rule(pattern):
    places = {"scope": "repo", "repo": "/code/shop", "session": None}
    return Rule(id=None, effect="allow", kind="command", pattern=pattern, risk=None, **places)


class Host:
    def __init__(self, *sessions, bell=True, on=("waiting", "finished", "failed")):
        self.listed, self.requests, self.rules = list(sessions), [], []
        self.removed = []
        self.said = {}  # Session -> its events.
        self.calls = []  # Those that change something.
        self.results = {}  # Method -> what it returns or raises, or a function that does.
        self._notify = SimpleNamespace(bell=bell, on=list(on))

    def ask(self, *approvals):
        self.requests = [*self.requests, *approvals]
        for each in approvals:
            now = next((s for s in self.listed if s.id == each.session), session(each.session))
            self.put(replace(now, status="waiting", stage="approval", seq=now.seq + 1))
        return self

    def settle(self, id):
        [approval] = [each for each in self.requests if each.id == id]
        self.requests = [each for each in self.requests if each is not approval]
        self.put(session(approval.session, "running", stage="turn"))

    def put(self, new):
        known = any(each.id == new.id for each in self.listed)
        self.listed = [new if each.id == new.id else each for each in self.listed] + [new] * (
            not known
        )

    def __getattr__(self, method):
        def call(*args, **kwargs):
            assert threading.current_thread() is not threading.main_thread()
            if method in _CHANGING:
                self.calls.append((method, *args, *[kwargs] * bool(kwargs)))
            result = self.results.get(method) or getattr(type(self), f"_{method}", None)
            if isinstance(result, Exception):
                raise result
            if result is None and method in ("approve", "approve_always", "deny", "answer"):
                return self.settle(args[0])
            if result is None:
                return next(each for each in self.listed if each.id == args[0])
            return result(self, *args, **kwargs) if callable(result) else result

        return call

    def _sessions(self, status=None):
        return list(self.removed if status == "archived" else self.listed)

    def _session(self, id, brief):
        return next(each for each in self.listed + self.removed if each.id == id)

    def _agents(self):
        usual = {"default": False, "plan_mode": True, "fix": None}
        names = ("claude", "gemini", "codex")
        return [Agent(name=name, installed=name != "gemini", **usual) for name in names]

    def _events(self, id):
        return [stamp(id, seq, timestamp(0), each) for seq, each in enumerate(self.said[id], 1)]

    def _watch(self):
        reported = None

        def poll(timeout_s):
            nonlocal reported
            current = {each.id: each for each in self.sessions()}
            changes, reported = changes_between(reported, current), current
            time.sleep(0 if changes else timeout_s)
            return changes

        return contextlib.nullcontext(SimpleNamespace(poll=poll))

    def _approvals(self):
        return list(self.requests)

    def _proposed_rules(self, _):
        return self.rules

    def _service_status(self):
        return SimpleNamespace(running=True)

    def _notification_settings(self):
        return self._notify

    def _usage(self, since):
        cost = sum(each.cost_usd or 0 for each in self.listed)
        spent = {"tokens_in": int(cost * 1e5), "tokens_out": 0, "cost_usd": cost}
        total = UsageTotal(key=since, sessions=len(self.listed), sessions_without_cost=0, **spent)
        budgets = {"day_budget_usd": None, "day_budget_tokens": None}
        return UsageSummary(days=[], repos=[], agents=[], total=total, today=total, **budgets)

    def _diff(self, _, patch=True, binary=True):
        lines = {"lines_added": 1, "lines_removed": 1}
        file = FileChange(path="cart.py", old_path=None, status="modified", **lines)
        return Diff(files=[file], patch=PATCH if patch else None, **lines)

    def _propose_merge(self, id, strategy):
        message = "Merge: " * (strategy == "merge") + "Sum the cart's lines\n\nIt was always zero."
        return SimpleNamespace(session=id, name=id, message=message, has_check=False)

    def _conflicts(self, repo):
        return []

    def _follow(self, id, since):
        def poll(timeout_s):
            nonlocal since
            new = list(enumerate(self.said.get(id, [])[since:], since + 1))
            since += len(new)
            time.sleep(0 if new else min(timeout_s, 0.01))
            return [stamp(id, seq, timestamp(0), event) for seq, event in new]

        return contextlib.nullcontext(SimpleNamespace(poll=poll))

    def say(self, id, *events):
        self.said[id] = [*self.said.get(id, []), *events]
        [now] = [each for each in self.listed if each.id == id]
        self.put(replace(now, seq=len(self.said[id])))
        return self
