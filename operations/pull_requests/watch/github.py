"""Asks GitHub, through `gh api`, about a pull request that is watched. It only ever reads."""

import json
import re
from collections.abc import Mapping
from typing import Any

from nucleic.core.errors import NucleicError
from nucleic.core.limits import WATCHED_ITEMS_MAX
from nucleic.core.text.display import one_line
from nucleic.operations.pull_requests import views
from nucleic.operations.pull_requests.gh import Gh
from nucleic.operations.pull_requests.watch.activity import Activity
from nucleic.processes.children import Finished

_LOGIN = re.compile(r"\w[\w-]*", re.ASCII)
# GitHub reports the role "maintain" as "write" here, and "triage" as "read".
_MAY_WRITE = ("admin", "write")
# Only this API says who has edited a comment.
_QUERY = """
query Watch($owner: String!, $name: String!, $pull: Int!, $most: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $pull) {
    state
    headRefOid
    comments(last: $most) { nodes { ...post isMinimized } }
    reviews(last: $most) { nodes { ...post state } }
    reviewThreads(last: $most) { nodes {
      isResolved path line originalLine
      comments(last: $most) { nodes { ...post isMinimized state } }
    } }
    commits(last: 1) { nodes { commit { oid statusCheckRollup { contexts(last: $most) { nodes {
      ... on CheckRun {
        id databaseId name conclusion title detailsUrl
        checkSuite { workflowRun { workflow { name } } }
      }
      ... on StatusContext { id context state description targetUrl createdAt }
    } } } } } }
  } }
}
fragment post on Comment {
  id body lastEditedAt author { __typename login } editor { __typename login }
}
"""


class WatchedPullRequest:
    def __init__(self, url: str, cwd: str, env: Mapping[str, str]) -> None:
        if (gh := Gh.find(cwd, env)) is None:
            raise _unreadable("gh is not on the PATH")
        self._gh = gh
        self._repository, self._number = views.located(url)
        self._path = f"repos/{self._repository.owner}/{self._repository.name}"

    def activity(self) -> Activity:
        texts = {"query": _QUERY, "owner": self._repository.owner, "name": self._repository.name}
        fields = [f"--raw-field={name}={value}" for name, value in texts.items()]
        fields += [f"--field=pull={self._number}", f"--field=most={WATCHED_ITEMS_MAX}"]
        answer = _decoded(self._api("graphql", *fields))
        try:
            return Activity.model_validate(answer["data"]["repository"]["pullRequest"])
        except (KeyError, TypeError, ValueError):
            raise _unreadable("its answer is not understood") from None

    def may_write(self, login: str) -> bool:
        """A comment's `authorAssociation` does not tell, since a member may only read."""
        if not _LOGIN.fullmatch(login):
            return False
        done = self._api(f"{self._path}/collaborators/{login}/permission")
        if done.code != 0 and b"HTTP 404" in done.stderr:
            return False
        return _decoded(done).get("permission") in _MAY_WRITE

    def log_of(self, job: int) -> str:
        """Returns the log of a job of GitHub Actions, or nothing if it cannot be had."""
        done = self._api(f"{self._path}/actions/jobs/{job}/logs")
        return done.stdout.decode("utf-8-sig", errors="replace") if done.code == 0 else ""

    def _api(self, *words: str) -> Finished:
        return self._gh.run(["api", f"--hostname={self._repository.host}", *words])


def _decoded(done: Finished) -> dict[str, Any]:
    if done.code != 0:
        said = one_line(done.stderr.decode(errors="replace"), 300)
        raise _unreadable(said or "gh gave no answer")
    try:
        return dict(json.loads(done.stdout))
    except (TypeError, ValueError):
        raise _unreadable("its answer is not understood") from None


def _unreadable(cause: str) -> NucleicError:
    fix = "check the network, and your login with: gh auth status"
    return NucleicError("gh_failed", f"GitHub cannot be read: {cause}", fix)
