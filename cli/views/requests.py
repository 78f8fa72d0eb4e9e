"""Shows what a request would really do: all of it, with nothing hidden."""

import json
from collections.abc import Iterator, Sequence

from nucleic.api import Approval, Rule
from nucleic.cli.output.screen import Screen
from nucleic.cli.views import labels
from nucleic.cli.views.rules import describe
from nucleic.cli.views.widths import wrapped
from nucleic.core.text.display import revealed

Part = tuple[str, str]  # Text, and its style.

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def request_card(screen: Screen, request: Approval, rules: Sequence[Rule] = ()) -> str:
    risk = f"risk: {request.risk.replace('_', ' ')}" if request.kind == "tool" else None
    rows = [screen.paint(f"╭ {request_title(request)}", "bold yellow")]
    rows += request_rows(screen, request)
    rows += policy_rows(screen, request)
    rows.append(screen.paint("╰ ", "yellow") + screen.paint(labels.joined(request.id, risk), "dim"))
    rows += (
        screen.paint(f"  always, in this repository: {describe(rule)}", "dim") for rule in rules
    )
    return "\n".join(rows)


def request_title(request: Approval) -> str:
    wishes = {
        "question": "asks",
        "plan": "proposes a plan",
        "network": labels.connection(request.summary),
    }
    wish = wishes.get(request.kind, f"wants to use {request.tool}")
    return _on_one_line(f"{request.session_name} {wish}")


def request_rows(screen: Screen, request: Approval, bar_style: str = "yellow") -> Iterator[str]:
    """Yields a request's rows. Each has a bar before it, so its text cannot pass for Nucleic's."""
    bar = screen.paint("│ ", bar_style)
    width = screen.width and max(10, screen.width - 2)
    for text, style in _parts(request):
        for line in revealed(text).removesuffix("\n").split("\n"):
            pieces = wrapped(line.expandtabs(4) if width else line, width)
            yield from (bar + screen.paint(piece, style) for piece in pieces)


def policy_rows(screen: Screen, request: Approval, bar_style: str = "yellow") -> Iterator[str]:
    """Yields Nucleic's reasons for asking, behind a different bar that a request cannot imitate."""
    bar = screen.paint("├ ", bar_style)
    width = screen.width and max(10, screen.width - 2)
    reasons = {
        "asks because": request.asks_because,
        "no rule can be saved": request.no_rule_because,
    }
    for label, reason in reasons.items():
        pieces = wrapped(_on_one_line(f"{label}: {reason}"), width) if reason else ()
        yield from (bar + screen.paint(piece, "dim") for piece in pieces)


def _parts(request: Approval) -> Iterator[Part]:
    if request.kind == "question":
        yield from _questions(request)
    elif request.kind == "network":
        yield _on_one_line(request.summary), "bold"  # A title may be cut short, and this is not.
    elif request.plan:
        yield request.plan, ""
    else:
        yield from _action(request)
    if request.reason:
        yield f"why: {request.reason}", "dim"


def _action(request: Approval) -> Iterator[Part]:
    if request.command is not None:
        yield f"$ {request.command}", "bold"
    if request.url:
        yield request.url, "bold"
    for path in request.paths:
        yield _on_one_line(path), "bold"
    for line in request.diff.removesuffix("\n").split("\n") if request.diff else ():
        yield line, _DIFF_STYLES.get(line[:1], "")
    if request.command is None and not request.diff:
        yield json.dumps(request.input, indent=2, ensure_ascii=False), ""
    if request.cwd:
        yield f"in: {_on_one_line(request.cwd)}", "dim"


def _questions(request: Approval) -> Iterator[Part]:
    for question in request.questions:
        yield question["text"] + (" (one or more)" if question["multiple"] else ""), "bold"
        for number, choice in enumerate(question["choices"], 1):
            yield f"  {number}. {choice}", ""


def _on_one_line(text: str) -> str:
    return revealed(text).replace("\n", "\\n")
