"""As much of GitHub as `gh pr` needs, on loopback: its API, and its repositories as folders."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.files import program
from tests.support.repositories import git

HOST = "github.localhost"  # The one host to which gh speaks plain HTTP.


class GitHub:
    def __init__(self, root):
        self.root = root / "github"
        self.root.mkdir()
        self.pulls = []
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
            body = json.dumps({"data": hub.answer(asked["query"], asked.get("variables") or {})})
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body.encode())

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
