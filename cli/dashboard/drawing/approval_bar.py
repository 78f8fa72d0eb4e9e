"""Draws the approval bar."""

import functools
from dataclasses import replace
from itertools import chain, islice

from rich.text import Text

from nucleic.api import Approval
from nucleic.cli.dashboard.drawing.canvas import Canvas, Hint, from_painted, styled
from nucleic.cli.dashboard.model.hosts import Request
from nucleic.cli.dashboard.model.inbox import Inbox
from nucleic.cli.views.requests import policy_rows, request_rows, request_title
from nucleic.cli.views.rules import describe
from nucleic.cli.views.widths import fit
from nucleic.core.text.display import revealed

CONFIRM_KEY = "Y"

_RISK_COLOURS = {
    "read_only": "green",
    "edit": "blue",
    "execute": "yellow",
    "network": "cyan",
    "sensitive": "magenta",
    "outside": "magenta",
}
_CHARS_MAX = 20_000  # More than any bar has room for.


def needs_second_key(approval: Approval) -> bool:
    """`unknown` outranks `destructive`, so a command of that class may hold a destructive one."""
    is_unreadable = approval.risk == "unknown" and approval.command is not None
    return approval.kind == "tool" and (approval.risk == "destructive" or is_unreadable)


def quick_choices(approval: Approval) -> list[str]:
    """List the choices that can be picked by pressing one digit."""
    if len(approval.questions) != 1 or approval.questions[0]["multiple"]:
        return []
    return list(approval.questions[0]["choices"][:9])


def offers(request: Request) -> dict[str, str]:
    """Map each key that can answer the request to its label. Agents differ in what they take."""
    options, kind = request.approval.options, request.approval.kind
    offered = {
        "y": "allow" in options and {"plan": "accept", "network": "allow once"}.get(kind, "allow"),
        "t": "answer" in options and "type an answer",
        "a": "allow" in options and bool(request.rules) and "always",
        "e": "allow_with_input" in options and "edit",
        "n": "deny" in options and "deny",
        "w": "deny_with_message" in options and "deny, say why",
        "s": "deny_and_stop" in options and "deny, stop",
    }
    return {key: words for key, words in offered.items() if words}


def label(approval: Approval) -> str:
    return (approval.risk if approval.kind == "tool" else approval.kind).replace("_", " ").upper()


def whole(request: Request, canvas: Canvas) -> list[Text]:
    colour = _colour(request.approval)
    rows = request_rows(canvas, _shortened(request), colour)
    reasons = policy_rows(canvas, request.approval, colour)
    return [*map(from_painted, chain(rows, reasons)), *_rule_rows(canvas, request)]


def bar(inbox: Inbox, canvas: Canvas, room: int, *, names_host: bool) -> list[Text]:
    """Draw the bar, and tell the inbox which request is now on screen."""
    if inbox.gone is not None:
        return _gone(inbox, inbox.gone, canvas)
    if (request := inbox.current) is None:
        return []
    inbox.drawn()
    keys = _keys(inbox, request, canvas)
    body, inbox.is_cut = _body(request, canvas.width, max(2, room - 1 - len(keys)))
    return [_heading(inbox, request, canvas, names_host), *body, *keys]


@functools.lru_cache(maxsize=4)
def _body(request: Request, width: int, height: int) -> tuple[list[Text], bool]:
    canvas, colour = Canvas(width), _colour(request.approval)
    rows = request_rows(canvas, _clipped(_shortened(request)), colour)
    shown, rules = list(islice(rows, height + 1)), _rule_rows(canvas, request)
    # The reasons get only the rows that are spare, so that they never hide what is being allowed.
    spare = max(0, height - len(shown) - len(rules))
    reasons = islice(policy_rows(canvas, request.approval, colour), spare)
    body = [*map(from_painted, chain(shown, reasons)), *rules]
    if is_cut := len(body) > height:
        body[height - 1 :] = [canvas.row("… there is more: v shows all of it", f"bold {colour}")]
    return body, is_cut


def _heading(inbox: Inbox, request: Request, canvas: Canvas, names_host: bool) -> Text:
    colour, keys = _colour(request.approval), [each.key for each in inbox.waiting]
    badge = styled(f" {label(request.approval)} ", f"bold reverse {colour}")
    place = f"{keys.index(request.key) + 1} of {len(keys)} · Space next" if len(keys) > 1 else ""
    place_names = [request.host * names_host, request.node]
    title = "".join(f"{name}: " for name in place_names if name) + request_title(request.approval)
    title = fit(title, canvas.width - badge.cell_len - 5)
    return canvas.rule(Text.assemble(badge, " ", styled(title, "bold")), styled(place), colour)


def _keys(inbox: Inbox, request: Request, canvas: Canvas) -> list[Text]:
    if inbox.to_confirm:
        return [canvas.row(_confirmation(request, inbox.to_confirm), "bold reverse red")]
    count = len(quick_choices(request.approval))
    hints: list[Hint] = [(f"1-{count}" if count > 1 else "1", "choose")] if count else []
    return canvas.hints([*hints, *offers(request).items(), ("v", "view")], are_live=inbox.is_live)


def _confirmation(request: Request, key: str) -> str:
    what = "is destructive" if request.approval.risk == "destructive" else "may be destructive"
    action = "allow it always" if key == "a" else "allow it"
    return f"This {what}. Shift-Y to {action}; any other key goes back."


def _gone(inbox: Inbox, request: Request, canvas: Canvas) -> list[Text]:
    text = f"The request of {request.approval.session_name} was answered elsewhere, or withdrawn."
    rows = [canvas.rule(Canvas(canvas.width - 4).row(text, "bold"), Text(), "yellow")]
    count = len(inbox.waiting)
    return rows + canvas.hints([("Space", f"show the next of {count} waiting")] if count else [])


def _rule_rows(canvas: Canvas, request: Request) -> list[Text]:
    rules = revealed("; ".join(map(describe, request.rules)))
    return canvas.text(f"  always, in this repository: {rules}", "dim") if rules else []


def _colour(approval: Approval) -> str:
    return _RISK_COLOURS.get(approval.risk, "red") if approval.kind == "tool" else "cyan"


def _shortened(request: Request) -> Approval:
    """Leave the worktree's path out, so that any path outside it stands out."""
    approval, root = request.approval, request.worktree
    if root is None:
        return approval
    paths = [path.removeprefix(f"{root}/") for path in approval.paths]
    cwd = None if approval.cwd == root else approval.cwd
    diff = approval.diff
    if diff and len(paths) == 1:  # The path is shown already, and rows are scarce.
        diff = diff.removeprefix(f"--- {approval.paths[0]}\n+++ {approval.paths[0]}\n") or diff
    return replace(approval, paths=paths, cwd=cwd, diff=diff)


def _clipped(approval: Approval) -> Approval:
    """Cut the long fields before drawing, because a request can be megabytes long."""
    command, diff, plan = (
        text and text[:_CHARS_MAX] for text in (approval.command, approval.diff, approval.plan)
    )
    return replace(approval, command=command, diff=diff, plan=plan)
