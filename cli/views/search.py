"""The hits of `search`."""

from collections.abc import Callable, Sequence

from nucleic.cli.output.screen import Screen
from nucleic.cli.views.labels import joined, local_time
from nucleic.core.advice import NextCommand
from nucleic.core.text.display import one_line
from nucleic.operations.search.results import SearchHit

_SOURCES = {"prompt_queued": "prompt", "message": "reply"}


def source(hit: SearchHit) -> str:
    """Where the words were found: in a prompt, a reply, or a call of the named tool."""
    return _SOURCES.get(hit.kind) or one_line(hit.tool or "tool", 40)


def listing(screen: Screen, hits: Sequence[SearchHit], for_host: Callable[[str], str]) -> str:
    return "\n\n".join(_hit(screen, hit, for_host) for hit in hits)


def _hit(screen: Screen, hit: SearchHit, for_host: Callable[[str], str]) -> str:
    facts = joined(source(hit), local_time(hit.time), hit.agent, "archived" if hit.archived else "")
    snippet = "".join(
        screen.paint(text, "bold yellow" if is_match else "") for text, is_match in hit.parts()
    )
    # The name of a removed session may have passed to another.
    logs = NextCommand("logs", hit.session if hit.archived else hit.name, "--since", hit.seq - 1)
    return (
        f"{screen.paint(hit.name, 'bold')}  {screen.paint(facts, 'dim')}\n"
        f"  {snippet}\n"
        f"  {screen.paint(for_host(str(logs)), 'dim')}"
    )
