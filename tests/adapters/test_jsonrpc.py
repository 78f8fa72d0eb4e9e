"""The JSON-RPC that the adapters share."""

import pytest

from nucleic.adapters import jsonrpc
from nucleic.core.text import jsonlines


@pytest.mark.parametrize(("sends_version", "start"), [(True, '{"jsonrpc":"2.0",'), (False, "{")])
def test_each_kind_of_message_has_its_exact_form(sends_version, start):
    sent = []
    peer = jsonrpc.Peer(sent.append, sends_version=sends_version)
    peer.call("open", {}, print)
    peer.notify("ready")
    peer.notify("cancel", {})
    peer.reply("a", {"ok": True})
    peer.reply_error(7, jsonrpc.METHOD_NOT_FOUND, "no")
    assert [jsonlines.encode(message).decode() for message in sent] == [
        start + '"id":1,"method":"open","params":{}}\n',
        start + '"method":"ready"}\n',
        start + '"method":"cancel","params":{}}\n',
        start + '"id":"a","result":{"ok":true}}\n',
        start + '"id":7,"error":{"code":-32601,"message":"no"}}\n',
    ]


def test_a_response_reaches_only_its_own_call_and_only_once():
    first, second = [], []
    peer = jsonrpc.Peer(lambda _: None)
    peer.call("first", {}, first.append)
    peer.call("second", {}, second.append)
    taken = [peer.take_response({"id": each}) for each in (2, 2, True, "1", [1], 3)]
    assert taken == [True, False, False, False, False, False]
    assert (first, second) == ([], [{"id": 2}])


def test_a_call_past_the_limit_is_forgotten_but_known_to_have_been_sent():
    peer = jsonrpc.Peer(lambda _: None, pending_max=2)
    for _ in range(3):
        peer.call("ping", {}, lambda _: None)
    assert [peer.take_response({"id": each}) for each in (1, 2, 3)] == [False, True, True]
    assert [peer.has_sent(each) for each in (0, 1, 4)] == [False, True, False]
