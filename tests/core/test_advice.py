"""An error's next step is data, which each front end words for itself."""

import copy
import json

import msgpack
import pytest

from nucleic.broker.messages import Reply, unpack
from nucleic.cli.dashboard.model.next_steps import with_keys
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError, error_from_wire, error_to_wire
from nucleic.sync.device.next_steps import for_host

FIX = Advice("look in my nucleic folder, then: ", NextCommand("resume", "a b"))


def test_one_next_step_is_worded_for_the_command_line_a_device_and_the_dashboard():
    sent = json.loads(json.dumps(error_to_wire(NucleicError("stopped", "It is stopped.", FIX))))
    fix = copy.deepcopy(error_from_wire(sent).fix)
    assert fix == "look in my nucleic folder, then: nucleic resume 'a b'"
    assert for_host(fix, "w") == "look in my nucleic folder, then: nucleic --host w resume 'a b'"
    assert with_keys(for_host(fix, "w")) == "look in my nucleic folder, then: the key r on a b"


def test_an_older_or_garbled_error_keeps_its_text():
    sent = {"code": "c", "message": "m", "fix": "nucleic ls", "exit_code": 1}
    for parts in ({}, {"fix_parts": [[]]}, {"fix_parts": [5]}):
        assert for_host(error_from_wire(sent | parts).fix, "w") == "nucleic --host w ls"


@pytest.mark.parametrize("exit_code", [0, 256, -1])
def test_a_refusal_from_elsewhere_never_exits_as_a_success(exit_code):
    sent = {"code": "c", "message": "m", "fix": "f", "exit_code": exit_code}
    assert error_from_wire(sent).exit_code == 1


@pytest.mark.parametrize("garbled", [{"error": 1.5}, {"error": {"code": "c"}}, {"result": []}])
def test_a_garbled_reply_is_dropped_so_that_its_command_is_sent_again(garbled):
    assert unpack(Reply, msgpack.packb({"id": "c1"} | garbled)) is None
