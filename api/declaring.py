"""The decorators that make a method of `Client` an operation, and the table that they fill."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

from nucleic.operations.caller import Scope
from nucleic.operations.declarations import AgentsMayNot, Operation, Progress, Remote, Retry

OPERATIONS: dict[str, Operation] = {}

Method = TypeVar("Method", bound=Callable[..., Any])
Fields = ParamSpec("Fields")
Owner = TypeVar("Owner")
Options = TypeVar("Options")
Result = TypeVar("Result")


class _Performer(Protocol):
    def _perform(
        self, operation: Operation, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any: ...


def operation(
    scope: Scope,
    retry: Retry,
    *agents: AgentsMayNot,
    remote: Remote = "forwarded",
    control_when_given: tuple[str, ...] = (),
    host_needs_one_of: tuple[str, ...] = (),
    progress: Progress | None = None,
) -> Callable[[Method], Method]:
    """Declares the method as an operation. `Operation` explains each argument.

    A call of the method then goes to the client's `_perform`, which either authorises it and runs
    the method's body, or sends it to a host.
    """

    def declare(function: Method) -> Method:
        declared = OPERATIONS[function.__name__] = Operation(
            function=function,
            scope=scope,
            retry=retry,
            remote=remote,
            agents=agents,
            control_when_given=control_when_given,
            host_needs_one_of=host_needs_one_of,
            progress=progress,
        )

        @functools.wraps(function)
        def method(self: _Performer, /, *args: Any, **keywords: Any) -> Any:
            return self._perform(declared, args, keywords)

        return cast("Method", method)

    return declare


def arguments_from(
    options: Callable[Fields, Options],
) -> Callable[[Callable[[Owner, Options], Result]], Callable[Concatenate[Owner, Fields], Result]]:
    """Gives callers the fields of a dataclass as arguments, and the method's body one instance."""

    def spread(
        function: Callable[[Owner, Options], Result],
    ) -> Callable[Concatenate[Owner, Fields], Result]:
        @functools.wraps(function)
        def method(self: Owner, /, *args: Fields.args, **keywords: Fields.kwargs) -> Result:
            return function(self, options(*args, **keywords))

        constructor = cast("Any", options).__init__
        returned = function.__annotations__["return"]
        method.__annotations__ = constructor.__annotations__ | {"return": returned}
        vars(method)["__signature__"] = inspect.signature(constructor).replace(
            return_annotation=returned
        )
        return method

    return spread
