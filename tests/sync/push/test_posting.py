"""Where a push may go, and how a failure is explained. Every server here is the test's own."""

import base64
import email.utils
import socket
import time

import pytest

from nucleic.sync.push import posting
from nucleic.sync.push.addresses import is_public
from tests.support.proxies import connect_proxy
from tests.support.push_service import Answer, PushService
from tests.support.remote import free_port

NOT_PUBLIC = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
    255.255.255.255 198.18.0.1 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fec0::1 ff0e::1 ::10.0.0.1
    ::ffff:127.0.0.1 ::ffff:100.64.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1
"""


def test_only_public_addresses_pass():
    assert [each for each in NOT_PUBLIC.split() if is_public(each)] == []
    public = ["17.1.2.3", "2620:149::1", "::ffff:17.1.2.3", "64:ff9b::17.1.2.3"]
    assert list(filter(is_public, public)) == public


def post(endpoint, env, trusted=("localhost",)):
    posting.post(endpoint, {}, b"body", trusted, env)


def failure(*args, **options):
    with pytest.raises(posting.Undelivered) as raised:
        post(*args, **options)
    assert "/send/" not in str(raised.value)
    return raised.value


def resolving(monkeypatch, name, *answers):
    """Each lookup of that name gets the next list of addresses."""
    real, left = socket.getaddrinfo, iter(answers)

    def look_up(host, *args):
        hosts = next(left) if host == name else [host]
        return [found for each in hosts for found in real(each, *args)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


@pytest.fixture
def named(tmp_path, closing):
    return closing.enter_context(PushService(tmp_path, "push.test"))


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST", "127.0.0.1", "127.1", "2130706433"])
def test_loopback_is_refused_however_it_is_spelled(service, host):
    endpoint = service.subscriber().arguments["endpoint"].replace("localhost", host)
    refused = failure(endpoint, service.env, trusted=["other.test"])
    assert "not a public one" in str(refused) and "push_trusted_hosts" in refused.fix
    assert service.requests == []


def test_the_checked_addresses_are_the_ones_that_are_tried(named, monkeypatch):
    monkeypatch.setattr(posting, "is_public", lambda address: address != "127.0.0.3")
    endpoint = named.subscriber().arguments["endpoint"]
    answers = ["127.0.0.1", "127.0.0.3"], ["127.0.0.2", "127.0.0.1"], ["127.0.0.3"]
    resolving(monkeypatch, "push.test", *answers)
    assert "not a public one" in str(failure(endpoint, named.env))
    post(endpoint, named.env)
    assert [each.headers["host"] for each in named.requests] == [f"push.test:{named.port}"]


def test_a_proxy_is_asked_for_the_checked_address_or_a_trusted_name(named, closing, monkeypatch):
    asked, endpoint = [], named.subscriber().arguments["endpoint"]
    port = closing.enter_context(connect_proxy(asked, base64.b64encode(b"me:p@w")))
    env = named.env | {"https_proxy": f"http://me:p%40w@127.0.0.1:{port}"}
    resolving(monkeypatch, "push.test", ["127.0.0.1"], ["127.0.0.1"])
    assert "not a public one" in str(failure(endpoint, env))
    post(endpoint, env, trusted=["push.test"])
    monkeypatch.setattr(posting, "is_public", lambda _: True)
    post(endpoint, env)
    assert asked == [f"push.test:{named.port}", f"127.0.0.1:{named.port}"]
    assert len(named.requests) == 2

    for proxy in (f"me:wrong@127.0.0.1:{port}", "ftp://me:wrong@localhost", "me:wrong@localhost:x"):
        said = str(failure(endpoint, named.env | {"https_proxy": proxy}, trusted=["push.test"]))
        assert "by way of the proxy" in said and "wrong" not in said


def test_a_redirect_is_not_followed(service):
    first, second = service.subscriber(), service.subscriber()
    first.answers.append(Answer(307, {"Location": second.arguments["endpoint"]}))
    assert "HTTP status 307" in str(failure(first.arguments["endpoint"], service.env))
    assert second.requests == []


def test_the_certificate_must_be_trusted_and_have_the_endpoints_name(service, named, monkeypatch):
    endpoint = service.subscriber().arguments["endpoint"]
    assert "certificate is not trusted" in str(failure(endpoint, {}))
    misnamed = f"https://localhost:{named.port}/send/"
    assert "certificate is not trusted" in str(failure(misnamed, named.env))
    assert "SSL_CERT_FILE" in str(failure(endpoint, {"SSL_CERT_FILE": "/nowhere"}))
    assert service.requests == named.requests == []


def test_a_closed_port_and_a_silent_one_are_explained(monkeypatch):
    assert "nothing listens there" in str(failure(f"https://localhost:{free_port()}/send/", {}))
    monkeypatch.setattr(posting, "_TIMEOUT_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"https://localhost:{silent.getsockname()[1]}/send/"
        assert "nothing answered within" in str(failure(endpoint, {}))


def test_an_answer_is_read_for_its_reason_and_its_wait(service):
    subscriber = service.subscriber()

    def after(*answer):
        subscriber.answers.append(Answer(*answer))
        return failure(subscriber.arguments["endpoint"], service.env)

    assert str(after(403, None, b'{"reason":"BadJwtToken"}')).endswith("403 (BadJwtToken).")
    assert str(after(400, None, b'{"reason":"<b>\x1b"}')).endswith("status 400.")
    assert [after(status).is_gone for status in (404, 410, 500)] == [True, True, False]
    waits = [after(429, {"Retry-After": said}).retry_after_s for said in ("7", "soon", "9" * 30)]
    assert waits == [7, 0, 6 * 3600]
    in_an_hour = email.utils.formatdate(time.time() + 3600, usegmt=True)
    assert after(429, {"Retry-After": in_an_hour}).retry_after_s == pytest.approx(3600, abs=300)
