"""The names and risks of the tools with which an agent hands tasks to other sessions."""

from nucleic.core.risk import Risk

# `start` and `send` have another agent work and spend, and `start` runs the set-up command.
TOOL_RISKS: dict[str, Risk] = {
    "start": "execute",
    "wait": "read_only",
    "send": "execute",
    "show": "read_only",
    "diff": "read_only",
    "list": "read_only",
    "stop": "edit",
}
_PREFIX = "nucleic "


def server_name(session_id: str) -> str:
    """It holds the session's id, so no server in a repository's or user's settings can have it.

    There is no separator, because some agents replace a hyphen and others split at an underscore.
    """
    return f"nucleic{session_id}"


def name_in_rules(tool: str, session_id: str | None) -> str:
    """Gives Nucleic's own tools one name, such as `nucleic start`, that no other tool can have.

    `session_id` is None for a session whose agent was not given those tools.
    """
    if tool.startswith(_PREFIX):
        return f"other {tool}"
    if session_id is not None:
        server = server_name(session_id)
        for own in TOOL_RISKS:
            if tool in (f"mcp__{server}__{own}", f"{server}_{own}"):
                return _PREFIX + own
    return tool


def risk_of(tool: str) -> Risk | None:
    """Takes a name from `name_in_rules`, and returns None unless it is one of Nucleic's tools."""
    return TOOL_RISKS.get(tool.removeprefix(_PREFIX)) if tool.startswith(_PREFIX) else None
