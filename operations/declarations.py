"""What is declared about each operation: who may ask for it, from where, and how often.

The declarations themselves are the decorated methods in `api/methods/`. The gateway, the remote
client and the schemas all read them from there.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from nucleic.operations.caller import Scope

# Why it is safe to send a call again after a broken link:
#   reads       it changes nothing;
#   by_id       its session recognises the command's id, and stores the command once;
#   by_receipt  the gateway keeps the first answer, and gives that again.
Retry = Literal["reads", "by_id", "by_receipt"]

# What a `RemoteClient` does with the call:
#   forwarded   it sends the call to the host, and returns the host's answer;
#   own         it has a method of its own, such as one that fetches a stream page by page;
#   local_only  it refuses, because the operation needs the host's own terminal or files.
Remote = Literal["forwarded", "own", "local_only"]

# An argument with one of these names says which session a call is about.
SESSION_ARGUMENTS = frozenset({"session", "sessions", "other", "approval"})


@dataclass(frozen=True)
class AgentsMayNot:
    """Forbids an operation to commands that come from inside an agent, always or in one case."""

    action: str  # This completes the sentence "An agent may not ...".
    when_given: tuple[str, ...] = ()  # It applies only if one of these arguments is set.
    unless_given: tuple[str, ...] = ()
    only_own_session: bool = False  # It applies only if `session` names the agent's own.


@dataclass(frozen=True)
class Progress:
    """A callback argument. For a remote call, each value passed to it is sent as a note."""

    argument: str
    note: str


@dataclass(frozen=True, kw_only=True)
class Operation:
    """The arguments and the result are those of `function`, which also does the work."""

    function: Callable[..., Any]
    scope: Scope
    retry: Retry
    remote: Remote
    agents: tuple[AgentsMayNot, ...]
    control_when_given: tuple[str, ...]  # These arguments raise the scope to `control`.
    host_needs_one_of: tuple[str, ...]  # A host cannot default to the caller's current folder.
    progress: Progress | None

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def names_sessions(self) -> bool:
        code = self.function.__code__  # `signature` would be too slow for `ls`.
        arguments = (
            code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & inspect.CO_VARARGS)
        )
        return not SESSION_ARGUMENTS.isdisjoint(code.co_varnames[:arguments])

    def call(self, client: object, arguments: Mapping[str, Any]) -> Any:
        """Runs the method's body on arguments that are given by name."""
        bound = self.signature.bind_partial(client)
        bound.arguments.update(arguments)
        return self.function(*bound.args, **bound.kwargs)

    def named_arguments(self, args: tuple[Any, ...], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Returns a call's arguments by name.

        Defaults are left out, as older hosts may lack them.
        """
        _, *given = self.signature.bind(None, *args, **keywords).arguments.items()
        parameters = self.signature.parameters
        return {name: value for name, value in given if value != parameters[name].default}
