"""The checks and comments on a pull request of the loopback GitHub, and who may write there."""

import itertools

from tests.support.repositories import git

_ids = itertools.count(1)


def actor(login):
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"__typename": kind, "login": login.removesuffix("[bot]")}


def post(body, author="owner", editor=None, **fields):
    edit = {"editor": actor(editor), "lastEditedAt": "2026-01-01T00:00:00Z"} if editor else {}
    return {"id": f"post-{next(_ids)}", "body": body, "author": actor(author)} | edit | fields


def thread(*posts, path="a.txt", line=3, **fields):
    return {"path": path, "line": line, "comments": {"nodes": list(posts)}} | fields


def job(name, conclusion="FAILURE"):
    number = next(_ids)
    suite = {"workflowRun": {"workflow": {"name": "CI"}}}
    fields = {"id": f"job-{number}", "databaseId": number, "checkSuite": suite}
    return fields | {"name": name, "conclusion": conclusion}


def pull(head, state="OPEN", checks=(), checked=None, comments=(), reviews=(), threads=()):
    rollup = {"contexts": {"nodes": list(checks)}} if checks else None
    return {
        "state": state,
        "headRefOid": head,
        "comments": {"nodes": list(comments)},
        "reviews": {"nodes": list(reviews)},
        "reviewThreads": {"nodes": list(threads)},
        "commits": {"nodes": [{"commit": {"oid": checked or head, "statusCheckRollup": rollup}}]},
    }


class Activity:
    def __init__(self, hub):
        self._hub = hub
        self.state = "OPEN"
        self.is_rate_limited = False
        self.polls = 0
        self.comments, self.reviews, self.threads = [], [], []
        self.checks = {}  # By commit.
        self.logs = {}  # By job.
        self.permissions = {"owner": "admin", "colleague": "write", "member": "read"}
        self.asked_about = []

    def fail(self, commit, name, log=None):
        failed = job(name)
        if log is not None:
            self.logs[str(failed["databaseId"])] = log
        self.checks.setdefault(commit, []).append(failed)

    def answer(self, variables):
        number = variables["pull"]
        branch = (self._hub.numbered.get(number) or self._hub.pulls[number - 1])["headRefName"]
        folder = self._hub.root / variables["owner"] / f"{variables['name']}.git"
        head = git(folder, "rev-parse", branch)
        self.polls += 1
        posts = {"comments": self.comments, "reviews": self.reviews, "threads": self.threads}
        return pull(head, self.state, self.checks.get(head, ()), **posts)

    def get(self, path):
        *_, name, wanted = path.split("/")
        if wanted == "permission":
            self.asked_about.append(name)
            if name in self.permissions:
                return 200, {"permission": self.permissions[name]}
        if wanted == "logs" and name in self.logs:
            return 200, self.logs[name]
        return 404, {"message": "Not Found"}
