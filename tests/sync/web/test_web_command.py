"""`nucleic web`, and the link that `nucleic pair` prints."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from nucleic.api import NucleicError
from nucleic.sync import Remotes
from tests.support.pages import FILES, INDEX, fetch, small_page
from tests.support.remote import Laptop, RelayProcess, free_port, gateway_status, listening
from tests.support.terminal import Terminal
from tests.support.waiting import until

pytestmark = pytest.mark.long  # Each test starts several gateways and commands.


@pytest.fixture
def host(nucleic):
    nucleic.configure(small_page(nucleic))
    return nucleic


@pytest.fixture
def unstarted_host(unstarted):
    unstarted.configure(small_page(unstarted))
    return unstarted


def web(host, *flags):
    return host.json("web", "--no-open", *flags)


def refusal(host, *args, code):
    return json.loads(host.cli(*args, "--json", code=code).stderr)["error"]


def scope_from(url, host, closing, name):
    return Laptop(host, closing, name).remotes.add_host("work", url).scope


def is_served(url):
    try:
        return fetch(url).body == INDEX
    except ConnectionError:
        return False


def test_a_link_pairs_once_after_the_command_has_ended(unstarted_host, closing):
    host = unstarted_host
    config = (host.home / "config.toml").read_bytes()
    printed = host.cli("web", "--no-open", "--json").stdout
    [url] = [json.loads(line)["url"] for line in printed.splitlines()]
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/#nucleic1-[\w-]+", url)
    assert is_served(url)
    laptop = Laptop(host, closing)
    assert laptop.json("hosts", "add", "work", url)["scope"] == "control"
    remote = laptop.connect()
    [repo] = remote.repositories()
    [agent] = [each.name for each in remote.agents() if each.default]
    host.settle(session := remote.run("SAY: hello", repo=repo.path, agent=agent))
    assert session.repo == str(host.repo)
    with pytest.raises(NucleicError, match="refused the code"):
        scope_from(url, host, closing, "second")
    assert (host.home / "config.toml").read_bytes() == config


def test_several_links_and_a_waiting_pair_all_work(host, closing):
    listening(host, small_page(host))
    first = web(host, "--scope", "view")["url"]
    with Remotes(env=host.env).invite("approve") as invitation:
        second, third = web(host)["url"], web(host, "--scope", "view")["url"]
        assert scope_from(second, host, closing, "a") == "control"
        assert scope_from(invitation.url, host, closing, "b") == "approve"
        assert invitation.wait().scope == "approve"
    assert scope_from(first, host, closing, "c") == scope_from(third, host, closing, "d") == "view"


def test_an_expired_link_is_refused_and_then_cleared_away(host, closing):
    url = web(host)["url"]
    [file] = (host.home / "sync" / "page-codes").iterdir()
    offer = json.loads(file.read_text())
    assert offer["expires_at"] - offer["issued_at"] == pytest.approx(300)
    file.write_text(json.dumps(offer | {"expires_at": offer["issued_at"]}))
    with pytest.raises(NucleicError, match="refused the code"):
        scope_from(url, host, closing, "late")
    web(host)
    assert not file.exists()


def test_the_address_outlasts_a_restart_and_being_turned_off(host, closing):
    link = web(host, "--port", free_port())
    laptop = Laptop(host, closing)
    laptop.remotes.add_host("work", link["url"])
    host.client.stop_service()
    host.start_service()
    until(lambda: is_served(link["address"]), "the page")
    unused = web(host)["url"]
    host.cli("web", "--off")
    assert not is_served(link["address"])
    until(lambda: gateway_status(host) is None, "the gateway to end")
    assert web(host)["address"] == link["address"]
    assert laptop.connect().sessions() == []
    with pytest.raises(NucleicError, match="refused the code"):
        scope_from(unused, host, closing, "late")


def test_a_taken_port_is_an_error_and_the_page_stays_where_it_was(host, closing):
    address, port = web(host)["address"], free_port()
    with socket.create_server(("127.0.0.1", port)):
        error = refusal(host, "web", "--port", port, code=1)
    assert (error["code"], f"port {port}" in error["message"]) == ("cannot_listen", True)
    assert "--port" in error["fix"]
    assert is_served(address)
    assert web(host)["address"] == address
    assert is_served(web(host, "--port", port)["url"])
    assert not is_served(address)


def test_turning_the_page_on_and_off_leaves_the_port_for_devices_alone(host, closing):
    devices = listening(host, small_page(host))
    Laptop(host, closing).pair()
    pid = gateway_status(host).pid
    assert urlsplit(web(host)["url"]).port != urlsplit(devices).port
    shared = web(host, "--port", urlsplit(devices).port)["url"]
    assert scope_from(shared, host, closing, "browser") == "control"
    host.cli("web", "--off")
    assert is_served(devices)
    assert gateway_status(host).pid == pid


def test_the_browser_gets_a_private_file_and_is_not_waited_for(host, closing):
    browser, seen, gate = host.root / "browser", host.root / "seen", host.gate()
    browser.write_text(
        f"#!{sys.executable}\nimport os, sys, time\n"
        f"print(*sys.argv[1:], file=open({str(seen)!r}, 'w'), flush=True)\n"
        f"while not os.path.exists({str(gate)!r}): time.sleep(0.02)\n"
    )
    browser.chmod(0o700)
    closing.callback(gate.touch)
    url = host.cli("web", env={"BROWSER": str(browser)}).stdout.strip()
    opened = urlsplit(until(lambda: seen.exists() and seen.read_text().strip(), "the browser"))
    file = Path(opened.path)
    assert (opened.scheme, opened.fragment, file.stat().st_mode & 0o077) == ("file", "", 0)
    assert f'content="0;url={url}"' in file.read_text()
    scope_from(url, host, closing, "laptop")
    assert not file.exists()


def test_without_a_page_the_command_and_the_doctor_say_what_to_do(unstarted_host):
    host = unstarted_host
    (host.root / "page" / "index.html").unlink()
    error = refusal(host, "web", code=1)
    assert error["code"] == "page_not_built"
    [finding] = [each for each in host.client.doctor() if each.check == "page"]
    assert (finding.message, finding.fix) == (error["message"], error["fix"])
    assert host.client.service_status().supervisor_pid is None


def test_an_agent_cannot_make_a_link(unstarted_host):
    host = unstarted_host
    host.start_service()
    command = f"{host.argv()[0]} web --no-open --json > said 2>&1"
    session = host.run(f"RUN: {command}")
    host.client.approve(host.approval(session).id)
    host.settle(session)
    error = json.loads(Path(session.worktree, "said").read_text())["error"]
    assert "pair a browser" in error["message"]
    assert gateway_status(host) is None


def test_flags_that_make_no_sense_are_refused(unstarted_host):
    host = unstarted_host
    assert "nucleic pair" in host.cli("--host", "work", "web", code=2).stderr
    assert "alone" in host.cli("web", "--off", "--port", "7000", code=2).stderr
    host.cli("web", "--port", "0", code=2)
    host.cli("web", "--off")  # It was never on.


def test_export_copies_the_page_and_overwrites_nothing(unstarted_host):
    host = unstarted_host
    site = host.root / "out" / "site"
    assert host.json("web", "--export", site) == {"folder": str(site)}
    assert {name: (site / name).read_bytes() for name in FILES} == FILES
    (site / "index.html").write_text("mine")
    assert "not empty" in refusal(host, "web", "--export", site, code=2)["message"]
    assert (site / "index.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("sync", "more", "page", "note"),
    [
        ("listen", "", "http://127.0.0.1:{port}/", None),
        ("listen", 'address = "wss://box.example/n"', "https://box.example/n/", None),
        ("listen", 'address = "ws://box.example:81"', "http://box.example:81/", "needs HTTPS"),
        ("relay", "", None, "nucleic web --export"),
        ("relay", 'url = "https://static.example/n"', "https://static.example/n/", None),
    ],
)
def test_pair_gives_the_pages_address_or_says_how_to_get_one(host, closing, sync, more, page, note):
    port = free_port()
    way = f'listen = "127.0.0.1:{port}"'
    if sync == "relay":
        closing.callback((relay := RelayProcess(host)).close)
        way = f'relay = "{relay.url}"'
    tables = [f"[sync]\n{way}\n", small_page(host)]
    host.configure("".join(tables if sync == "relay" else tables[::-1]) + more)
    page = page and page.format(port=port)
    argv, options = host.argv("pair", "--json"), {"env": host.env, "cwd": host.repo}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, **options) as waiting:
        printed = json.loads(waiting.stdout.readline() or "{}")
        waiting.terminate()
    assert printed["url"] == (page and f"{page}#{printed['code']}")
    assert [each.path for each in host.client.repositories()] == [str(host.repo)]
    closing.callback((terminal := Terminal(host.argv("pair"), columns=250, **options)).close)
    terminal.see("Waiting for the device")
    assert (f"{page}#nucleic1-" in terminal.text) == (page is not None)
    assert ("docs/guides/phone.md" in terminal.text) == (note is not None)
    assert (note or "") in terminal.text
