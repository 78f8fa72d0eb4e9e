"""Risk classes, and the modes that allow them unasked."""

from typing import Literal, get_args

Risk = Literal[
    "read_only", "edit", "execute", "network", "sensitive", "outside", "destructive", "unknown"
]
Mode = Literal["ask", "edits", "auto", "all"]
OnAsk = Literal["wait", "deny"]

RISKS: tuple[Risk, ...] = get_args(Risk)  # Lowest first.
MODES: tuple[Mode, ...] = get_args(Mode)  # Narrowest first.
ON_ASKS: tuple[OnAsk, ...] = get_args(OnAsk)

ALLOWED_UP_TO: dict[Mode, Risk] = {
    "ask": "read_only",
    "edits": "edit",
    "auto": "network",
    "all": "unknown",
}


def highest(*risks: Risk) -> Risk:
    return max(risks, key=RISKS.index, default="read_only")


def is_within(risk: Risk, ceiling: Risk) -> bool:
    return RISKS.index(risk) <= RISKS.index(ceiling)
