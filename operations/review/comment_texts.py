"""Writes the follow-up that carries the user's comments."""

import json
from collections.abc import Sequence

from nucleic.core.text.display import printable
from nucleic.core.text.jsonlines import well_formed
from nucleic.operations.review.results import Comment

OPENING = "I have reviewed your work and commented on some lines."


def follow_up(comments: Sequence[Comment]) -> str:
    lead = (
        f"{OPENING} Please address each comment. Its lines are quoted as they were when I read "
        "them, so they may have moved since."
    )
    return well_formed("\n\n".join([lead, *map(_paragraph, comments)]))


def _paragraph(comment: Comment) -> str:
    path = comment.path if comment.path.isprintable() else json.dumps(comment.path)
    end = f"-{comment.end_line}" if comment.end_line != comment.line else ""
    side = " (lines that you removed, numbered as in the old file)" * comment.removed
    quoted = (line for each in comment.quote for line in printable(each).split("\n"))
    return "\n".join(
        [f"{path}:{comment.line}{end}{side}", *(f"> {line}" for line in quoted), comment.text]
    )
