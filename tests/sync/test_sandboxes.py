"""The wish for a sandbox reaches the host, and one that cannot understand it starts nothing."""

import json
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from nucleic.api import NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.sessions import creating
from nucleic.store.home import Home
from nucleic.sync import RemoteClient, calls
from nucleic.sync.host.dispatch import AuthenticatedDevice, Dispatcher, Request
from tests.support.sandboxes import configure_sandbox


@pytest.fixture
def device(unstarted, closing):
    """A device whose host answers in this process, so that a test can make the host older."""

    def start(op, args, on_note):
        request = Request(id="0" * 16, op=op, args=json.loads(json.dumps(args)))
        answer = dispatcher.answer(AuthenticatedDevice("d", "laptop", "control"), request, print)
        (future := Future()).set_result(json.loads(answer))
        return future

    configure_sandbox(unstarted)
    dispatcher = Dispatcher(Home.at(unstarted.home), lambda: unstarted.env, lambda: False)
    closing.callback(dispatcher.close)
    caller = Caller(Home.at(unstarted.root / "laptop"), {}, print)
    return RemoteClient("work", caller, SimpleNamespace(start=start))


@pytest.mark.parametrize("operation", ["run", "import_conversation"])
def test_a_host_that_does_not_know_the_option_refuses(unstarted, device, monkeypatch, operation):
    known = {key: each for key, each in calls._parameters(operation).items() if key != "sandbox"}
    monkeypatch.setattr(calls, "_parameters", lambda _: known)
    with pytest.raises(NucleicError) as raised:
        getattr(device, operation)("x", repo=str(unstarted.repo), sandbox=True)
    assert (raised.value.code, unstarted.client.sessions()) == ("unsupported_command", [])


def test_the_option_travels_in_a_command_that_an_older_service_refuses(
    nucleic, device, monkeypatch
):
    def submit(caller, session, command, command_id):
        kinds.append(command.kind)
        return really_submit(caller, session, command, command_id)

    kinds, really_submit = [], creating.submit
    monkeypatch.setattr(creating, "submit", submit)
    session = device.run("SAY: hi", repo=str(nucleic.repo), sandbox=True, approve="all")
    assert session.sandbox and nucleic.settle(session).sandbox
    # Such a service would take either of its own two kinds, and ignore the field `sandbox`.
    assert kinds == ["create_sandboxed"]
