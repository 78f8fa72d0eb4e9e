"""Turns a constraint as a person writes it into the form that Nomad takes."""

import re
from dataclasses import dataclass

from nucleic.core.errors import Exit, NucleicError

CONSTRAINT_CHARS_MAX = 500

_ALIASES = {"==": "=", "is": "=", "not": "!=", "=~": "regexp", "~": "regexp"}
_SIGNS = "==|!=|>=|<=|=~|=|>|<|~"
_WORDS = "regexp|version|semver|set_contains(?:_all|_any)?|is_set|is_not_set|is|not"
_WITHOUT_VALUE = ("is_set", "is_not_set")
_SHAPE = re.compile(
    rf"(?:\$\{{(?P<braced>[\w./-]+)\}}|(?P<bare>[\w./-]+))"
    rf"(?:\s*(?P<sign>{_SIGNS})|\s+(?P<word>{_WORDS})(?!\S))\s*(?P<value>.*)",
    re.ASCII,
)
_OF_NODE = ("node.unique.id", "node.unique.name", "node.datacenter", "node.class", "node.pool")
_SHORT_NAMES = {"node.id": "node.unique.id", "node.name": "node.unique.name"}


@dataclass(frozen=True)
class Constraint:
    attribute: str
    operator: str
    value: str = ""

    def for_nomad(self) -> dict[str, str]:
        return {
            "LTarget": f"${{{self.attribute}}}",
            "Operand": self.operator,
            "RTarget": self.value,
        }


def parse(text: str) -> Constraint:
    if len(text) > CONSTRAINT_CHARS_MAX:
        raise _bad(text, f"it is over the limit of {CONSTRAINT_CHARS_MAX} characters")
    parts = _SHAPE.fullmatch(text.strip())
    if parts is None or not text.strip().isprintable():
        raise _bad(text, "it should be an attribute, an operator and a value")
    attribute, operator = parts["braced"] or parts["bare"], parts["sign"] or parts["word"]
    attribute, operator = _SHORT_NAMES.get(attribute, attribute), _ALIASES.get(operator, operator)
    if attribute not in _OF_NODE and not re.match(r"(attr|meta)\..", attribute):
        known = ", ".join(_OF_NODE)
        raise _bad(text, f"its attribute should begin with attr. or meta., or be one of {known}")
    value = parts["value"]
    if operator in _WITHOUT_VALUE and value:
        raise _bad(text, f"{operator} takes no value")
    if operator not in _WITHOUT_VALUE and not value:
        raise _bad(text, f"a value should follow {operator}")
    if parts["sign"] and operator != "regexp" and value[0] in "=<>":
        raise _bad(text, f"{parts['sign']}{value[0]} is not an operator")
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    return Constraint(attribute, operator, value)


def _bad(text: str, cause: str) -> NucleicError:
    return NucleicError(
        "bad_constraint",
        f"Cannot use the constraint {text[:80]!r}: {cause}.",
        "write one such as: --constraint 'attr.kernel.name = linux'",
        Exit.USAGE,
    )
