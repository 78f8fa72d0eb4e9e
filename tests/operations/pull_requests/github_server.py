"""As much of GitHub as gh needs, on loopback: its API, and its repositories as folders."""

import contextlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.operations.pull_requests.github_activity import Activity
from tests.support.files import program
from tests.support.repositories import git

HOST = "github.localhost"  # The one host to which gh speaks plain HTTP.
GH = shutil.which("gh")  # A harness hides the PATH while its test runs.


class GitHub:
    def __init__(self, root):
        self.root = root / "github"
        self.root.mkdir()
        self.pulls = []  # Those that gh has opened.
        self.numbered = {}  # The issues and pull requests that a test has added, by number.
        self.activity = Activity(self)
        # Git runs this in place of ssh, with the command for the server as its last argument.
        serve = f'for last; do :; done; cd "{self.root}" && eval "git ${{last#git-}}"'
        self.env = {
            "GIT_SSH_COMMAND": str(program(self.root / "ssh", serve)),
            "GIT_SSH_VARIANT": "simple",
            "GH_HOST": HOST,
            "GH_TOKEN": "dummy",
            "GH_ENTERPRISE_TOKEN": "dummy",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "0",
            "HOME": str(self.root),
        }

    def add_remote(self, checkout, remote, repository, *branches):
        folder = self.root / f"{repository}.git"
        git(self.root, "init", "--quiet", "--bare", "--initial-branch=trunk", folder)
        git(checkout, "push", "--quiet", folder, *branches)
        git(checkout, "remote", "add", remote, f"git@{HOST}:{repository}.git")
        return folder

    def add_issue(self, number, title, body, comments=(), repository="me/app", **fields):
        """Each comment is its text, or a table of its fields."""
        nodes = [
            {"author": {"login": "passer-by"}} | ({"body": c} if isinstance(c, str) else c)
            for c in comments
        ]
        self.numbered[number] = {
            "__typename": "Issue",
            "id": str(number),
            "url": f"http://{HOST}/{repository}/issues/{number}",
            "number": number,
            "state": "OPEN",
            "title": title,
            "body": body,
            "author": {"login": "reporter"},
            "comments": {"nodes": nodes, "totalCount": len(nodes), "pageInfo": {}},
        } | fields
        return self.numbered[number]

    def add_pull(self, number, branch, head="me/app", repository="me/app", **fields):
        owner, name = head.split("/")
        self.numbered[number] = {
            "__typename": "PullRequest",
            "id": str(number),
            "url": f"http://{HOST}/{repository}/pull/{number}",
            "number": number,
            "state": "OPEN",
            "baseRefName": "trunk",
            "headRefName": branch,
            "isCrossRepository": head != repository,
            "headRepository": {"name": name},
            "headRepositoryOwner": {"login": owner},
            "maintainerCanModify": True,
        } | fields
        return self.numbered[number]

    def reply(self, query, variables):
        if "query Watch(" in query:
            return {"data": {"repository": {"pullRequest": self.activity.answer(variables)}}}
        if "node(id:" in query:  # This is how gh asks for an issue's comments.
            comments = self.numbered[int(variables["id"])].get("comments", {"nodes": []})
            return {"data": {"node": {"comments": comments}}}
        number = variables.get("number") or variables.get("pr_number")
        if number is None:
            return {"data": self.answer(query, variables)}
        found, key = self.numbered.get(number), "issue" if "number" in variables else "pullRequest"
        if found is None or (key == "pullRequest" and found["__typename"] == "Issue"):
            message = f"Could not resolve to anything with the number of {number}."
            return {"data": None, "errors": [{"type": "NOT_FOUND", "message": message}]}
        return {"data": {"repository": {"hasIssuesEnabled": True, key: found}}}

    def answer(self, query, variables):
        if "createPullRequest" in query:
            given = variables["input"]
            url = f"http://{HOST}/{given['repositoryId']}/pull/{len(self.pulls) + 1}"
            self.pulls.append(given | {"url": url})
            return {"createPullRequest": {"pullRequest": {"id": url, "url": url}}}
        owner, name = variables.get("owner"), variables.get("repo") or variables.get("name")
        if "pullRequests(" in query:
            found = (pull for pull in self.pulls if pull["repositoryId"] == f"{owner}/{name}")
            repository = {"pullRequests": {"nodes": [_listed(pull, owner) for pull in found]}}
        else:
            repository = {"id": f"{owner}/{name}", "name": name, "owner": {"login": owner}}
        return {"repository": repository | {"defaultBranchRef": {"name": "trunk"}}}


def _listed(pull, base_owner):
    owner, _, branch = pull["headRefName"].rpartition(":")
    return {
        "id": pull["url"],
        "number": 1,
        "url": pull["url"],
        "state": "OPEN",
        "baseRefName": pull["baseRefName"],
        "headRefName": branch,
        "isCrossRepository": bool(owner),
        "headRepositoryOwner": {"login": owner or base_owner},
    }


@contextlib.contextmanager
def github(root):
    hub = GitHub(root)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if hub.activity.is_rate_limited:
                self.answer(403, {"message": "API rate limit exceeded"})
            else:
                self.answer(200, hub.reply(asked["query"], asked.get("variables") or {}))

        def do_GET(self):
            self.answer(*hub.activity.get(self.path))

        def answer(self, status, body):
            is_text = isinstance(body, str)
            self.send_response(status)
            self.send_header("Content-Type", "text/plain" if is_text else "application/json")
            self.end_headers()
            with contextlib.suppress(ConnectionError):  # A test may have killed gh.
                self.wfile.write((body if is_text else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        # As the proxy for every scheme, it is the only place that gh can reach.
        proxy = f"http://127.0.0.1:{server.server_port}"
        hub.env |= {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield hub
        finally:
            server.shutdown()
            thread.join()


@contextlib.contextmanager
def github_for(harness):
    """Gives a harness the real gh. A service that is running already does not learn of it."""
    with github(harness.root) as hub:
        (harness.root / "bin" / "gh").symlink_to(GH)
        harness.env |= {name: value for name, value in hub.env.items() if name != "HOME"}
        yield hub
