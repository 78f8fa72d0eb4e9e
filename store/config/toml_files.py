"""Reads a TOML file that a person wrote, and says exactly what is wrong with it."""

import difflib
import shlex
import tomllib
import types
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nucleic.core.errors import NucleicError
from nucleic.core.limits import CONFIG_BYTES_MAX
from nucleic.core.text.decoding import decode_text

Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]  # No argument or variable can hold a NUL.

_UNQUOTED = ("bool_type", "float_type", "int_type")


class Table(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, hide_input_in_errors=True, defer_build=True
    )


T = TypeVar("T", bound=Table)


def read_toml(path: Path, shape: type[T]) -> T:
    return parse_toml(path, read_bytes(path), shape)


def read_bytes(path: Path) -> bytes:
    """A missing file is an empty one."""
    try:
        with path.open("rb") as file:
            data = file.read(CONFIG_BYTES_MAX + 1)
    except (FileNotFoundError, NotADirectoryError):
        data = b""
    except OSError as error:
        raise unusable(path, error.strerror or "it cannot be opened") from None
    return data


def read_text(path: Path) -> str:
    return _decoded(path, read_bytes(path))


def _decoded(path: Path, data: bytes) -> str:
    if len(data) > CONFIG_BYTES_MAX:
        raise unusable(path, f"it is over the limit of {CONFIG_BYTES_MAX:,} bytes")
    try:
        return decode_text(data) if data else ""  # A missing file need not load the decoder.
    except ValueError as error:
        raise unusable(path, str(error), "save it as UTF-8") from None


def parse_toml(path: Path, data: bytes, shape: type[T]) -> T:
    text = _decoded(path, data)
    try:
        return shape.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise unusable(path, f"it is not valid TOML: {error}{_typography_hint(text)}") from None
    except RecursionError:
        raise unusable(path, "it is nested too deeply") from None
    except ValidationError as error:
        raise unusable(path, _explain(error, shape)) from None
    except ValueError:
        raise unusable(path, "it holds a number that is too long") from None


def unusable(path: Path, cause: str, fix: str = "correct it") -> NucleicError:
    return NucleicError(
        "bad_config", f"Cannot use {path}: {cause}.", f"{fix}: $EDITOR {shlex.quote(str(path))}"
    )


def _typography_hint(text: str) -> str:
    if text.lstrip().startswith("```"):
        return "; it starts with a Markdown fence, so remove the lines of backticks"
    if any(quote in text for quote in "“”‘’"):
        return "; it has curly quotes, and TOML takes only straight ones"
    return "; it has no-break spaces, which TOML does not take" if "\xa0" in text else ""


def _explain(error: ValidationError, shape: type[Table]) -> str:
    problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if problem["type"] in _UNQUOTED and isinstance(problem["input"], str):
            message += ", written without quotes"
        return f"{key!r} is wrong: {message}" if key else message
    nearest = difflib.get_close_matches(key, list(_keys(shape, problem["loc"])), 1, cutoff=0)
    return f"{key!r} is not a known key; the nearest is {nearest[0]!r}"


def _keys(shape: Any, location: tuple[int | str, ...], prefix: str = "") -> Iterator[str]:
    """Every dotted key. Tables with names of the user's choice take the one at `location`."""
    depth = prefix.count(".")
    if isinstance(shape, type) and issubclass(shape, Table):
        for name, field in shape.model_fields.items():
            key = prefix + (field.alias or name)
            yield key
            yield from _keys(field.annotation, location, f"{key}.")
    elif isinstance(shape, types.UnionType):  # A table that may be left out.
        for member in typing.get_args(shape):
            yield from _keys(member, location, prefix)
    elif typing.get_origin(shape) in (dict, list) and depth < len(location) - 1:
        yield from _keys(typing.get_args(shape)[-1], location, f"{prefix}{location[depth]}.")
