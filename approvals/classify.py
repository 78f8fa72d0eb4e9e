"""Gives a tool call its risk."""

from nucleic.approvals.assessment import Assessment, Ground, Part
from nucleic.core.calls import Action


def assess(tool: str, action: Action, ground: Ground) -> Assessment:
    """Never raises. It reads the file system only to resolve links."""
    return Assessment("opaque", (Part("tool", "unknown", tool, "its effect cannot be read"),))
