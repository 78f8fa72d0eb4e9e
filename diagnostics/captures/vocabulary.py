"""The words of the protocols: all that may stay in an exported capture.

They are gathered from what ships with Nucleic, so keeping one tells nothing that is not public.
"""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# Members whose text is a person's, a model's or a tool's, even where it is a word of the protocol.
PROSE = frozenset(
    {"text", "delta", "content", "thinking", "result", "message", "summary", "description"}
    | {"command", "output", "aggregatedOutput", "stdout", "stderr", "partial_json", "prompt"}
    | {"diff", "oldText", "newText", "question", "label", "header", "answers", "hint", "query"}
)
# Members whose whole structure comes from a model or a tool, so that numbers and type names in them
# are content too.
FREE_FORM = frozenset(
    {"input", "rawInput", "arguments", "tool_input", "tool_params", "updatedInput", "env"}
    | {"tool_use_result", "rawOutput", "structuredContent", "structured_output"}
)

_WORD = re.compile(r"[\w./:-]{1,64}", re.ASCII)
_PLACEHOLDER = re.compile(r"/fixture.*|(?:id|key)_\d+")


@dataclass(frozen=True)
class Vocabulary:
    keys: frozenset[str]
    values: frozenset[str]


def gather(sources: Iterable[Path], recordings: Iterable[Path]) -> Vocabulary:
    """Collects the vocabulary from the adapters' Python files and the fixtures' `native.ndjson`."""
    literals = {text for path in sources for text in _literals(path)}
    keys, values = set(literals), set(literals)
    for path in recordings:
        for line in path.read_bytes().splitlines():
            _collect(json.loads(line), "", keys, values)
    return Vocabulary(_words(keys), _words(values))


def _words(texts: set[str]) -> frozenset[str]:
    return frozenset(t for t in texts if _WORD.fullmatch(t) and not _PLACEHOLDER.fullmatch(t))


def _literals(path: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        match node:
            case ast.Constant(value=str(text)):
                yield text
            case ast.Attribute(value=ast.Constant(value=str(text)), attr="split"):
                yield from text.split()


def _collect(value: object, key: str, keys: set[str], values: set[str]) -> None:
    if isinstance(value, dict):
        keys.update(value)
        for name, member in value.items():
            _collect(member, name, keys, set() if key in FREE_FORM else values)
    elif isinstance(value, list):
        for item in value:
            _collect(item, key, keys, values)
    elif isinstance(value, str) and key not in PROSE:
        values.add(value)
