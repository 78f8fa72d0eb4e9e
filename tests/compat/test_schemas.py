"""The public surface is what `schemas/` says."""

import json

import pytest

from nucleic import api
from nucleic.core.transcript.events import KINDS
from tests.compat import schemas
from tests.compat.changes import breaks
from tests.compat.signatures import exports


def test_the_code_has_not_drifted_from_the_schemas():
    old, new = schemas.committed(), json.loads(json.dumps(schemas.generate()))
    if broken := schemas.all_breaks(old, new):
        advice = "Undo that. Only if no release has had it, run: make schemas UNRELEASED=1"
        pytest.fail("\n".join(["This breaks the public interface:", *broken, advice]), False)
    if changed := [name for name in new if new[name] != old.get(name)]:
        pytest.fail(f"There are additions to: {', '.join(changed)}. Run: make schemas", False)


def test_every_kind_of_event_is_exported():
    assert set(KINDS.values()) <= set(exports(api.events).values())


RUN = "nucleic.api/Client/methods/run"
SESSION = "$defs/Session/properties"
NULLABLE = {"anyOf": [{"type": "string"}, {"type": "null"}]}


@pytest.mark.parametrize(
    ("name", "path", "value", "is_addition"),
    [
        ("commands", "nucleic ls/parameters/--wide", {"takes": "nothing"}, True),
        ("commands", "nucleic ls/parameters/--wide", {"takes": "text", "needed": True}, False),
        ("commands", "nucleic new", {"parameters": {"1": {"needed": True}}}, True),
        ("commands", "nucleic show/parameters/1/needed", None, True),
        ("commands", "nucleic ls/parameters/-a", None, False),
        ("commands", "nucleic merge/parameters/--strategy/default", "merge", False),
        ("commands", "nucleic merge/parameters/--strategy/choices", ["squash"], False),
        ("config", "properties/max_running/minimum", 0, True),
        ("config", "properties/max_running/minimum", 2, False),
        ("config", "properties/max_running/maximum", 99, False),
        ("config", "properties/capture", None, False),
        ("errors", "codes/brand_new", {"exit_codes": [1]}, True),
        ("errors", "codes/name_in_use/exit_codes", [1], False),
        ("events", "$defs/message/properties/mood", NULLABLE, True),
        ("events", "$defs/message/required", ["text", "mood"], False),
        ("python", f"{RUN}/parameters/tag", {"type": ["str"], "default": "''"}, True),
        ("python", f"{RUN}/parameters/tag", {"type": ["str"], "needed": True}, False),
        ("python", f"{RUN}/parameters/prompt/type", ["str", "bytes"], True),
        ("python", f"{RUN}/parameters/prompt/position", 1, False),
        ("python", f"{RUN}/returns/type", ["Session", "None"], False),
        ("remote", "operations/sessions/scope", "control", False),
        ("results", f"{SESSION}/mood", NULLABLE, True),
        ("results", f"{SESSION}/name", NULLABLE, False),
        ("stored", "$defs/landing/required", [], True),
    ],
)
def test_an_addition_is_told_from_a_break(name, path, value, is_addition):
    old, new = schemas.committed()[name], schemas.committed()[name]
    *parents, last = path.split("/")
    owner = new
    for key in parents:
        owner = owner[key]
    if value is None:
        del owner[last]
    else:
        owner[last] = value
    assert old != new
    assert (breaks(name, old, new) == []) == is_addition
