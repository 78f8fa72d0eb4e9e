"""Asks `gh` about one issue or pull request."""

import re
from collections.abc import Mapping
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.pull_requests.gh import Gh
from nucleic.worktrees.git import complaint
from nucleic.worktrees.remotes.routing import Repository

Kind = Literal["issue", "pr"]

_NOUNS = {"issue": "an issue", "pr": "a pull request"}
_NUMBER = re.compile(r"#?([1-9][0-9]{0,8})")
# A URL that was copied from a browser may go on with /files, a query or a comment's anchor.
_URL = re.compile(
    r"(?P<url>https?://(?P<host>[\w.:-]+)/(?P<owner>[\w.-]+)/(?P<name>[\w.-]+)"
    r"/(?P<kind>issues|pull)/(?P<number>[1-9][0-9]{0,8}))([/?#]\S*)?",
    re.ASCII,
)


class _Answer(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class Account(_Answer):
    login: str = ""


class Named(_Answer):
    name: str = ""


class Comment(_Answer):
    author: Account | None = None
    body: str = ""
    is_minimized: bool = False  # A maintainer has hidden it, as spam for example.


class View(_Answer):
    url: str
    state: str = "OPEN"


class IssueView(View):
    title: str
    body: str | None = None
    author: Account | None = None
    comments: tuple[Comment, ...] | None = None


class PullRequestView(View):
    head_ref_name: str
    base_ref_name: str = ""
    is_cross_repository: bool = False
    head_repository: Named | None = None
    head_repository_owner: Account | None = None
    maintainer_can_modify: bool = True


Shape = TypeVar("Shape", bound=View)


def view(
    cwd: str, env: Mapping[str, str], kind: Kind, reference: str, shape: type[Shape], outcome: str
) -> Shape:
    """`outcome` begins the message of any error, as in "No session was started"."""
    wanted = _checked(kind, reference)
    if (gh := Gh.find(cwd, env)) is None:
        raise NucleicError(
            "gh_not_found",
            f"{outcome}, because reading {_NOUNS[kind]} needs gh, which is not on your PATH.",
            "install gh (https://cli.github.com), and log in with: gh auth login",
        )
    done = gh.run([kind, "view", wanted, "--json", ",".join(map(to_camel, shape.model_fields))])
    cause = complaint(done) if done.code != 0 else "its answer is not understood"
    try:
        found = shape.model_validate_json(done.stdout) if done.code == 0 else None
    except ValidationError:
        found = None
    if found is None or not _URL.fullmatch(found.url):
        raise NucleicError(
            "gh_failed",
            f"{outcome}, because gh could not read {wanted} as {_NOUNS[kind]}: {cause}",
            f"check the number, and your login with: gh auth status; or see: gh {kind} list",
        )
    _checked(kind, found.url)  # GitHub answers for a pull request when it is asked for an issue.
    return found


def is_url(text: str) -> bool:
    return _URL.fullmatch(text) is not None


def located(url: str) -> tuple[Repository, int]:
    """Returns the repository and the number in a URL that `view` has returned."""
    found = _URL.fullmatch(url)
    assert found is not None
    return Repository(found["host"], found["owner"], found["name"]), int(found["number"])


def _checked(kind: Kind, reference: str) -> str:
    if number := _NUMBER.fullmatch(reference.strip()):
        return number[1]
    if (found := _URL.fullmatch(reference.strip())) is None:
        message = (
            f"--{kind} takes the number or the URL of {_NOUNS[kind]}, not {reference[:100]!r}."
        )
        raise NucleicError("bad_argument", message, f"see them with: gh {kind} list", Exit.USAGE)
    if (actual := "pr" if found["kind"] == "pull" else "issue") != kind:
        message = f"{found['url']} is {_NOUNS[actual]}, and --{kind} takes {_NOUNS[kind]}."
        raise NucleicError("bad_argument", message, f"give: --{actual} {found['url']}", Exit.USAGE)
    return found["url"]
