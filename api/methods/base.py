"""What every group of methods shares."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from nucleic.operations.caller import Caller
from nucleic.operations.declarations import Operation
from nucleic.operations.sessions import lookup, placed_lookup
from nucleic.store import placed
from nucleic.store.home import SessionFolder

Folder = str | os.PathLike[str] | None


class Base:
    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        env: Mapping[str, str] | None = None,
        on_notice: Callable[[str], None] | None = None,
    ) -> None:
        """`env` is what new sessions get. `on_notice` hears what a person should be told."""
        self._caller = Caller.of(home, env, on_notice)

    def _perform(
        self, operation: Operation, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        """Every operation comes through here. `RemoteClient` sends it to a host instead."""
        if operation.agents or self._caller.principal.device is not None:
            from nucleic.operations.authorisation import authorise

            authorise(self._caller, operation, operation.named_arguments(args, keywords))
        return self._carry_out(operation, args, keywords)

    def _carry_out(
        self, operation: Operation, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        """Does the work here, unless the call is about a session on the cluster."""
        if operation.names_sessions and placed.has_any(self._caller.home):
            arguments = operation.named_arguments(args, keywords)
            if found := placed_lookup.among(self._caller, arguments):
                from nucleic.cluster import routing

                return routing.perform(self, operation, arguments, found)
        return operation.function(self, *args, **keywords)

    def _reconcile_landings(self) -> None:
        if not any(self._caller.home.landings.glob("*")):
            return
        from nucleic.store.merge_queue import has_abandoned_intent

        if has_abandoned_intent(self._caller.home):
            from nucleic.operations.merge import outcomes

            outcomes.reconcile_landings(self._caller)

    def _folder(self, session: str) -> SessionFolder:
        return lookup.folder_of(self._caller, session)
