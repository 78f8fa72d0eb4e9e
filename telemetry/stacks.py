"""Describes an exception by its type and stack only, with no text, values or paths."""

import sys
import traceback

FRAMES_MAX = 60
OTHER = "other"

_PACKAGES = sys.stdlib_module_names | {
    *("nucleic", "__main__", "click", "loguru", "msgpack", "opentelemetry", "psutil", "pydantic"),
    *("pydantic_core", "pykka", "tomlkit", "tree_sitter", "zmq"),
}


def is_known_code(name: str) -> bool:
    """Whether a dotted name is ours, Python's or a dependency's. Any other may be the user's."""
    return name.partition(":")[0].partition(".")[0] in _PACKAGES


def type_of(error: BaseException | None) -> str:
    """Names the exception's class, or its nearest base class that is known code."""
    known = next(base for base in type(error).__mro__ if is_known_code(base.__module__))
    return f"{known.__module__}.{known.__name__}"


def stack_of(error: BaseException | None) -> tuple[str, ...]:
    """Returns the stack as `module:function:line` entries, innermost first."""
    places = []
    for frame, line in traceback.walk_tb(error.__traceback__ if error is not None else None):
        module = str(frame.f_globals.get("__name__"))
        place = f"{module}:{frame.f_code.co_name.strip('<>')}:{line}"
        places.append(place if is_known_code(module) else OTHER)
    return tuple(reversed(places[-FRAMES_MAX:]))
