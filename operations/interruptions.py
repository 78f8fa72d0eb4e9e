"""Finds out, after Ctrl-C, whether work may still be going on without the caller."""

from collections.abc import Mapping

from nucleic.store.home import Home


class InterruptedInFlight(KeyboardInterrupt):
    """Ctrl-C came after a command was sent and before its answer, so it may still take effect."""


def is_landing(env: Mapping[str, str], session_id: str) -> bool:
    """Whether git was told to move a branch for this session, and the outcome is not recorded."""
    from nucleic.store.merge_queue import intent_files, read_intent

    intents = map(read_intent, intent_files(Home.locate(env)))
    return any(intent is not None and intent.session == session_id for intent in intents)
