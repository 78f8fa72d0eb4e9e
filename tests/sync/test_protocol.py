"""Codes, the table of operations, receipts and advice."""

import json
import os
import re
import time
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nucleic.api import Client, NucleicError
from nucleic.api.declaring import OPERATIONS
from nucleic.core.transcript import events as e
from nucleic.core.transcript.coalescing import coalesce
from nucleic.core.transcript.records import decode, stamp
from nucleic.operations.caller import SCOPES
from nucleic.store.home import Home
from nucleic.sync import RemoteClient, calls
from nucleic.sync.device import ssh
from nucleic.sync.device.next_steps import for_host
from nucleic.sync.host import receipts
from nucleic.sync.pairing import codes, keystore
from nucleic.sync.transport import limits
from nucleic.sync.transport.link import encode

CODE = codes.Code(bytes(range(32)), ("ws://box:7420", "wss://relay.example.org/room/ab"))


def refusal(call, *args):
    with pytest.raises(NucleicError) as raised:
        call(*args)
    return raised.value.code


def test_a_code_survives_being_wrapped_and_no_typo_gets_through():
    text = CODE.text
    assert codes.parse(f" {text[:30]}\r\n {text[30:]}\n") == CODE
    for at in range(len(text) - 1):
        typo = text[:at] + ("B" if text[at] == "A" else "A") + text[at + 1 :]
        assert {refusal(codes.parse, typo), refusal(codes.parse, text[:at])} == {"bad_code"}


@pytest.mark.parametrize(
    "address", ["ssh://-oProxyCommand=x", "ssh://a b", "ssh://", "ssh://a/b;c"]
)
def test_ssh_is_given_nothing_but_a_host(address):
    assert refusal(ssh.checked_address, address) == "bad_address"


def test_every_method_is_declared_so_none_falls_through_to_this_machine():
    assert {name for name in dir(Client) if not name.startswith("_")} == OPERATIONS.keys()
    own = {name for name, declared in OPERATIONS.items() if declared.remote == "own"}
    assert own == vars(RemoteClient).keys() & OPERATIONS.keys()


@pytest.mark.parametrize("name", calls.FORWARDED)
def test_every_operation_has_a_schema(name):
    assert calls.result_type(name)
    assert refusal(calls.checked_arguments, name, {"no_such": 1}) == "unsupported_command"


@pytest.mark.parametrize(
    ("name", "arguments", "code"),
    [
        ("open", {"session": "s"}, "unsupported_command"),
        ("_folder", {"session": "s"}, "unsupported_command"),
        ("replay", {"session": "s", "raw": True}, "unsupported_command"),
        ("merge", {"sessions": ["s"], "on_result": "x"}, "unsupported_command"),
        ("send", {"session": "s", "text": 5}, "bad_argument"),
        ("run", {"prompt": "p"}, "needs_repo"),
        ("run", {"prompt": "p", "repo": "."}, "needs_repo"),
        ("sessions", {"repo": "app"}, "needs_repo"),
        ("add_rule", {"effect": "deny", "pattern": "make"}, "needs_repo"),
        ("check_command", {"command": "make"}, "needs_repo"),
    ],
)
def test_a_request_outside_the_schema_is_refused(name, arguments, code):
    assert refusal(calls.checked_arguments, name, arguments) == code


@given(st.binary(), st.text())
def test_any_file_name_and_any_text_cross_unchanged(name, text):
    message = {"name": os.fsdecode(name), "text": text, "big": 2**80}
    assert json.loads(encode(message)) == message


def test_coalescing_joins_one_speakers_deltas_and_keeps_the_order():
    events = [e.TextDelta(text=text) for text in "ab"] + [e.TextDelta(text="c", subagent="x")]
    events += [e.Message(text="ab"), e.Message(text="m"), e.TextDelta(text="d")]
    joined = coalesce(stamp("s", seq, "t", event) for seq, event in enumerate(events, 1))
    assert [(r.seq, r.event.text) for r in joined] == [
        (2, "ab"),
        (3, "c"),
        (4, "ab"),
        (5, "m"),
        (6, "d"),
    ]
    assert [decode(record.line) for record in joined] == joined


def test_a_receipt_gives_the_first_answer_and_later_only_a_refusal(tmp_path):
    home, answers = Home.at(tmp_path), iter([b"first", b"second"])
    assert [receipts.once(home, "a", lambda: next(answers)) for _ in "12"] == [b"first"] * 2
    [file] = (home.sync / "receipts").iterdir()
    os.utime(file, (0, time.time() - receipts.ANSWER_KEPT_S - 1))
    receipts.prune(home)
    assert b"first" not in file.read_bytes()
    assert refusal(receipts.once, home, "a", lambda: next(answers)) == "outcome_unknown"
    assert next(answers) == b"second"


def test_a_key_is_private_and_one_that_is_not_is_refused(tmp_path):
    home = Home.at(tmp_path)
    assert keystore.key(home, "host") == keystore.key(home, "host") != keystore.key(home, "device")
    assert {path.stat().st_mode & 0o777 for path in home.sync.iterdir()} == {0o600}
    (home.sync / "host.key").chmod(0o644)
    assert refusal(keystore.key, home, "host") == "key_exposed"


@pytest.mark.parametrize(
    ("advice", "typed"),
    [
        (
            "nucleic kill a && nucleic resume a",
            "nucleic --host w kill a && nucleic --host w resume a",
        ),
        ("nucleic service restart", "nucleic service restart (on the host)"),
        ("see /data/nucleic logs; nucleic hosts ls", "see /data/nucleic logs; nucleic hosts ls"),
    ],
)
def test_advice_names_the_host_once(advice, typed):
    assert for_host(advice, "w") == for_host(typed, "w") == typed


def test_a_host_cannot_put_an_escape_where_a_view_expects_a_plain_word():
    client = RemoteClient("work", None, None)

    def diff(**changes):
        file = {"path": "a", "old_path": None, "status": "added"} | changes
        counts = {"lines_added": 0, "lines_removed": 0}
        return client._typed("diff", {"files": [file | counts], "patch": None} | counts)

    assert diff(path="\x1b[2J").files[0].path == "\x1b[2J"
    assert refusal(lambda: diff(status="\x1b[2J")) == "unsupported_command"


def test_the_manual_gives_every_limit_and_every_operations_scope():
    manual = (Path(__file__).parents[2] / "docs" / "security.md").read_text()
    named = {name: value for name, value in vars(limits).items() if name.endswith("_MAX")}
    for name, value in (asdict(limits.Limits()) | named).items():
        assert re.search(rf"\| `{name}` \| {value:,.0f} \|", manual), name
    for scope in SCOPES:
        stated = set(re.findall(r"`(\w+)`", re.search(rf"\| `{scope}` \|(.*)", manual)[1]))
        assert stated == {name for name, op in calls.FORWARDED.items() if op.scope == scope}
