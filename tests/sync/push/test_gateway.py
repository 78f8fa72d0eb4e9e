"""A paired device subscribes over the real channel, and the real gateway pushes to it."""

import hashlib
import json
import signal
import stat

import pytest

from nucleic.api import NucleicError
from nucleic.store.home import Home
from nucleic.sync import Remotes
from nucleic.sync.host.device_requests import NAMES
from nucleic.sync.host.dispatch import AuthenticatedDevice, Dispatcher, Request
from tests.support.push_service import Answer, decrypt, encoded, verify_token
from tests.support.remote import Laptop, listening, until_gateway
from tests.support.repositories import make_repository
from tests.support.waiting import until

pytestmark = pytest.mark.long


class Phone:
    def __init__(self, host, service, closing):
        self.host, self.subscriber = host, service.subscriber()
        host.env |= service.env
        listening(host, service.config)
        self.laptop = Laptop(host, closing, "phone")
        self.remote = self.laptop.pair("view")

    def ask(self, op, **args):
        return self.remote._ask(op, args)

    def refusal(self, op, **args):
        with pytest.raises(NucleicError) as raised:
            self.ask(op, **args)
        return raised.value

    def subscribe(self):
        assert self.ask("subscribe", **self.subscriber.arguments) is None

    def set_web(self, line):
        file = self.host.home / "config.toml"
        (draft := file.with_suffix(".new")).write_text(
            file.read_text().replace("[web]\n", f"[web]\n{line}\n")
        )
        draft.replace(file)

    @property
    def files(self):
        return sorted((self.host.home / "sync" / "push").rglob("*"))


@pytest.fixture
def phone(nucleic, service, closing):
    return Phone(nucleic, service, closing)


def test_a_device_subscribes_tests_and_unsubscribes(nucleic, phone):
    [device_file] = (nucleic.home / "sync" / "devices").iterdir()
    paired, own = device_file.read_bytes(), phone.ask("device")
    assert (own["id"], own["name"], own["push_allowed"]) == (device_file.stem, "phone", True)
    assert own["push_endpoint"] is None and phone.refusal("test_push").code == "not_subscribed"

    phone.subscribe()
    assert phone.ask("device") == own | {"push_endpoint": phone.subscriber.arguments["endpoint"]}
    assert {stat.S_IMODE(path.stat().st_mode) for path in phone.files} == {0o600, 0o700}
    assert device_file.read_bytes() == paired
    assert nucleic.json("devices", "ls")[0]["gets_pushes"] is True
    assert nucleic.cli("devices", "ls").stdout.split()[-1] == "on"

    phone.set_web('push_contact = "https://example.org/me"')
    assert phone.ask("test_push") is None
    key = json.loads((phone.laptop.home / "sync" / "hosts" / "work.json").read_text())["key"]
    host_id = hashlib.sha256(bytes.fromhex(key)).hexdigest()[:12]
    expected = {"kind": "test", "host": host_id, "session": None, "approval": None, "count": 1}
    expected["workflow"] = None
    assert phone.subscriber.pushes == [expected]
    claims, _ = verify_token(phone.subscriber.requests[0].headers["authorization"])
    assert claims["sub"] == "https://example.org/me"

    phone.set_web("push = false")
    assert phone.refusal("test_push").code == "push_off"
    assert not phone.ask("device")["push_allowed"]
    assert not Remotes(env=nucleic.env).devices()[0].gets_pushes

    assert phone.ask("unsubscribe") is None
    assert phone.ask("device")["push_endpoint"] is None and phone.files == []


def test_a_bad_subscription_is_refused_and_the_good_one_is_kept(phone):
    phone.subscribe()
    good = phone.subscriber.arguments
    starts = "http://a", "https://me@a", "https://a:0", "https://a:99999", "https://a/\r\n", ""
    bad = [("endpoint", f"{start}/x") for start in (*starts, "https://a/" + "x" * 2048)]
    bad += [("p256dh", encoded(b"\4" + bytes(64))), ("auth", "short"), ("auth", None)]
    bad += [("vapid_key", encoded(filler * 32)) for filler in (b"\0", b"\xff")]
    for name, value in bad:
        refused = phone.refusal("subscribe", **good | {name: value})
        assert refused.code == "bad_argument" and f"its {name}: it should be" in refused.message
    assert phone.ask("device")["push_endpoint"] == good["endpoint"]


def test_a_failure_is_shown_everywhere_until_a_push_succeeds(nucleic, phone):
    def findings():
        return [each.message for each in nucleic.client.doctor() if each.check == "push"]

    phone.subscribe()
    phone.subscriber.answers.append(Answer(503))
    refused = phone.refusal("test_push")
    assert refused.code == "push_failed" and "HTTP status 503" in refused.message
    assert phone.ask("device")["push_problem"] == refused.message
    assert f"failing\nphone: {refused.message}" in nucleic.cli("devices", "ls").stdout
    assert refused.message in findings()[0]

    phone.ask("test_push")
    assert phone.ask("device")["push_problem"] is None and findings() == []

    phone.subscriber.answers.append(Answer(410))
    refused, own = phone.refusal("test_push"), phone.ask("device")
    assert (own["push_endpoint"], own["push_problem"]) == (None, refused.message)


def test_a_device_unpairs_itself(nucleic, phone):
    phone.subscribe()
    assert phone.refusal("unpair").code == "not_paired"  # It asks again after the link is cut.
    assert Remotes(env=nucleic.env).devices() == []
    until(lambda: phone.files == [])


def test_the_requests_are_refused_over_ssh(nucleic):
    dispatcher = Dispatcher(Home.at(nucleic.home), dict, lambda: False)
    for name in NAMES:
        request = Request(id="0" * 16, op=name, args={})
        answer = dispatcher.answer(AuthenticatedDevice("ssh", "ssh", "control"), request, print)
        assert json.loads(answer)["error"]["code"] == "not_paired"


def test_no_push_shows_a_name_or_content_or_its_kind(nucleic, phone, service):
    phone.subscribe()
    phone.ask("test_push")
    phone.remote.close()
    repo = make_repository(nucleic.root / "walrus-repo")
    session = nucleic.run("RUN: touch walrus-file\nSAY: walrus", name="walrus-name", repo=repo)
    approval, subscriber = nucleic.approval(session), phone.subscriber
    test, asked = subscriber.until_pushes(2)
    assert asked == test | {"kind": "approval", "session": session.id, "approval": approval.id}
    nucleic.client.approve(approval.id)
    assert subscriber.until_pushes(3)[2] == test | {"kind": "finished", "session": session.id}

    for each in service.requests:
        token = verify_token(each.headers.pop("authorization"))
        seen = f"{each.path} {each.headers} {token} {each.body}"
        assert "walrus" not in seen and session.id not in seen
        assert b"walrus" not in decrypt(each.body, subscriber.key, subscriber.auth)
    assert len({(str(each.headers), len(each.body)) for each in service.requests}) == 1
    assert (each.headers["ttl"], each.headers["urgency"]) == ("43200", "high")
    assert subscriber.path not in nucleic.logs()


def test_a_new_gateway_pushes_what_was_missed_and_repeats_nothing(nucleic, phone):
    phone.subscribe()
    phone.remote.close()
    first = nucleic.run("RUN: touch a")
    phone.subscriber.until_pushes(1)
    [progress] = (path for path in phone.files if path.name == "progress.json")
    until(lambda: first.id in progress.read_text())

    gateway = until_gateway(nucleic)
    nucleic.signal(gateway.pid, signal.SIGSTOP)
    missed = nucleic.approval(nucleic.run("RUN: touch b"))
    nucleic.signal(gateway.pid)
    _, push = phone.subscriber.until_pushes(2)
    assert (push["approval"], push["count"]) == (missed.id, 1)
