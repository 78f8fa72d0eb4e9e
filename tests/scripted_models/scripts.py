"""Chooses the script for a prompt that a test cannot write itself, such as a reviewer's."""

from collections.abc import Mapping

Scripts = Mapping[str, str]


def script_for(prompt: str, scripts: Scripts | None) -> str:
    """The script of the first key that the prompt contains, or else the prompt itself."""
    return next((script for key, script in (scripts or {}).items() if key in prompt), prompt)
