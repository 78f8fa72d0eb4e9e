"""Finds the sessions on the cluster that the arguments of a call name."""

from collections.abc import Mapping
from typing import Any

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.sessions import lookup
from nucleic.store import placed
from nucleic.store.placed import Placed


def among(caller: Caller, arguments: Mapping[str, Any]) -> dict[str, Placed]:
    """Returns them by the text that names each. That of an approval is its id."""
    given = [arguments.get("session"), arguments.get("other"), *arguments.get("sessions", ())]
    found = {
        text: find(caller, text, prefix=bool(arguments.get("prefix"))) for text in given if text
    }
    if approval := arguments.get("approval"):
        found[approval] = placed.read(caller.home, approval.rpartition("-")[0])
    return {text: record for text, record in found.items() if record is not None}


def find(caller: Caller, reference: str, *, prefix: bool = False) -> Placed | None:
    """Returns None for a local session. A removed one or a prefix counts only if none matches."""
    home = caller.home
    named_id = None if placed.is_any_id(home, reference) else placed.id_named(home, reference)
    if record := placed.read(home, named_id or reference):
        return record
    try:
        lookup.folder_of(caller, reference, prefix=prefix)
        return None
    except NucleicError as error:
        if error.code != "unknown_session":
            raise
    named = [each for each in placed.everything(home) if each.session.name == reference]
    if not named and prefix and reference:
        named = [
            r
            for r in placed.current(home)
            if r.session.name.startswith(reference) or r.id.startswith(reference)
        ]
    return named[0] if len(named) == 1 else None
