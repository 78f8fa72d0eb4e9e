"""What GitHub says about a pull request, and which of it asks for work. It does no I/O."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

# A run that was cancelled or skipped says nothing about the code.
_FAILED = ("FAILURE", "TIMED_OUT", "STARTUP_FAILURE", "ERROR")
_REVIEWS_THAT_ASK = ("CHANGES_REQUESTED", "COMMENTED")


def _nodes(connection: Any) -> list[Any]:
    return [node for node in dict(connection or {}).get("nodes") or () if node]


Node = TypeVar("Node")
Nodes = Annotated[tuple[Node, ...], BeforeValidator(_nodes)]


class _Answer(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class _Actor(_Answer):
    kind: str = Field(alias="__typename")
    login: str


class _Post(_Answer):
    id: str
    body: str = ""
    state: str | None = None
    is_minimized: bool = False
    author: _Actor | None = None
    editor: _Actor | None = None
    last_edited_at: str | None = None


class _Thread(_Answer):
    is_resolved: bool = False
    path: str
    line: int | None = None
    original_line: int | None = None
    comments: Nodes[_Post] = ()


class Check(_Answer):
    """A check run, or the commit status that some other CI services report."""

    id: str
    database_id: int | None = None
    name: str = Field(validation_alias=AliasChoices("name", "context"))
    result: str | None = Field(None, validation_alias=AliasChoices("conclusion", "state"))
    title: str | None = Field(None, validation_alias=AliasChoices("title", "description"))
    url: str | None = Field(None, validation_alias=AliasChoices("detailsUrl", "targetUrl"))
    created_at: str = ""
    # Only a job of GitHub Actions has one.
    workflow: str | None = Field(
        None, validation_alias=AliasPath("checkSuite", "workflowRun", "workflow", "name")
    )

    @property
    def key(self) -> str:
        return f"{self.id}{self.created_at}"


class _Commit(_Answer):
    oid: str = Field(validation_alias=AliasPath("commit", "oid"))
    checks: Nodes[Check] = Field(
        (), validation_alias=AliasPath("commit", "statusCheckRollup", "contexts")
    )


@dataclass(frozen=True)
class Remark:
    key: str
    writers: tuple[str, ...]  # Its author, and then whoever edited it last.
    text: str
    place: str | None = None  # The file and line of an inline comment.


class Activity(_Answer):
    state: str
    head_ref_oid: str
    comments: Nodes[_Post] = ()
    reviews: Nodes[_Post] = ()
    review_threads: Nodes[_Thread] = ()
    commits: Nodes[_Commit] = ()

    def failures(self) -> list[Check]:
        """The checks of the head commit whose latest run has failed."""
        checks = [c for each in self.commits if each.oid == self.head_ref_oid for c in each.checks]
        checks.sort(key=lambda check: check.database_id or 0)
        latest = {(check.workflow, check.name): check for check in checks}
        return [check for check in latest.values() if check.result in _FAILED]

    def remarks(self) -> list[Remark]:
        """What people have written. Whether they have write access is still to be asked."""
        found = []
        for post, place in self._posts():
            actors = [post.author, *[post.editor] * bool(post.editor or post.last_edited_at)]
            people = [each.login for each in actors if each and each.kind == "User"]
            is_shown = not post.is_minimized and post.state != "PENDING"
            if is_shown and len(people) == len(actors) and (text := own_words(post.body)):
                found.append(Remark(post.id, tuple(people), text, place))
        return found

    def _posts(self) -> Iterator[tuple[_Post, str | None]]:
        yield from ((each, None) for each in self.reviews if each.state in _REVIEWS_THAT_ASK)
        for thread in self.review_threads:
            place = thread.path
            if thread.line:
                place += f", line {thread.line}"
            elif thread.original_line:
                place += f", line {thread.original_line} of an earlier commit"
            yield from ((each, place) for each in thread.comments if not thread.is_resolved)
        yield from ((each, None) for each in self.comments)


def own_words(body: str) -> str:
    """Leaves out what a comment quotes, since that may be a stranger's text.

    In Markdown a quotation goes on to the next empty line, even over lines that have no mark.
    People often answer right below one, though, so only the marked lines are left out.
    """
    kept, fence = [], None
    for line in body.replace("\r\n", "\n").split("\n"):
        start = line.lstrip()
        if fence is None and start.startswith(">"):
            continue
        if fence is None and start.startswith(("```", "~~~")) and "`" not in start.lstrip("`"):
            fence = start[:3]
        elif fence is not None and start.startswith(fence):
            fence = None
        kept.append(line)
    return "\n".join(kept).strip()
