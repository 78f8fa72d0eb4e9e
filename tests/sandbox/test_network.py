"""Real clients in real sandboxes. The names under .test are known only to the test's own proxy."""

import base64
import contextlib
import hashlib
import io
import json
import socket
import ssl
import sys
import tarfile
import zipfile
from pathlib import Path

import psutil
import pytest

from nucleic.api import NucleicError
from tests.sandbox.servers import company_proxy, fetch, web_server
from tests.support.proxies import write_certificate
from tests.support.sandboxes import configure_sandbox, output_of, run_sandboxed
from tests.support.terminal import Terminal
from tests.support.tools import tool
from tests.support.waiting import until

pytestmark = pytest.mark.long


def behind_proxy(nucleic, closing, *served_by_it):
    env, served = closing.enter_context(company_proxy(*served_by_it))
    nucleic.env |= env
    nucleic.client = nucleic.client_with()
    return served


def curl(*words):
    return " ".join([str(tool("curl")), "-sS", *words])


def last_output(nucleic, session):
    return nucleic.events(nucleic.settle(session), "tool_finished")[-1]["output"]


def blocked(nucleic, session):
    notices = nucleic.events(session, "notice")
    return [each["text"] for each in notices if each["code"] == "sandbox_blocked"]


def test_a_host_is_allowed_once_denied_allowed_always_and_abandoned(nucleic, closing):
    served, told = behind_proxy(nucleic, closing), nucleic.root / "told"
    configure_sandbox(nucleic, f'[notify]\non = ["waiting"]\ncommand = "touch {told}"')
    client, url = nucleic.client, "http://wanted.test/"
    three = f"{curl(url)} & {curl('--proxytunnel', url)} & wait; {curl(url)}"
    session = run_sandboxed(nucleic, f"RUN: {three}")
    request = nucleic.approval(session)
    assert (request.kind, request.summary, request.risk) == ("network", "wanted.test", "network")
    assert (nucleic.show(session).needs, served) == ("approval", [])
    nucleic.cli("wait", session.name, code=3)
    until(told.exists, "the notification")
    client.approve(request.id)
    assert last_output(nucleic, session).count("reached") == len(served) == 3

    client.send(session.id, f"RUN: {curl(url)}; {curl(url)}; env")
    client.deny(nucleic.approval(session).id)
    output = last_output(nucleic, session)
    assert output.count('hosts = ["wanted.test"]') == 2
    assert "s3cret" not in output
    assert ['hosts = ["wanted.test"]' in text for text in blocked(nucleic, session)] == [True]

    client.send(session.id, f"RUN: {curl(url)}")
    request = nucleic.approval(session)
    nucleic.signal(nucleic.show(session).worker_pid)
    assert nucleic.until_event(session, "turn_finished", 4)["outcome"] == "completed"
    nucleic.settle(session)
    with pytest.raises(NucleicError, match="abandoned"):
        client.approve(request.id)
    assert len(served) == 3

    client.send(session.id, f"RUN: {curl(url)}")
    [rule] = client.approve_always(nucleic.approval(session).id)
    assert (rule.kind, rule.pattern, rule.scope) == ("fetch", "wanted.test", "repo")
    nucleic.settle(session)
    other = run_sandboxed(nucleic, f"RUN: {curl(url, 'http://new.test/')}", on_ask="deny")
    assert last_output(nucleic, other).startswith("reachedThe sandbox refused a connection to new")
    configure_sandbox(nucleic, hosts=["new.test"])
    assert output_of(nucleic, other, curl("http://new.test/")) == "reached"

    def network_rows():
        return (row for row in client.audit_export() if row.kind == "network")

    def audited():
        rows = [(row.decision, row.by.partition(":")[0]) for row in network_rows()]
        return sorted(rows) if len(rows) == 6 else None

    allowed = [("allow", "rule"), ("allow", "user"), ("allow", "user")]
    denied = [("deny", "on-ask"), ("deny", "user")]
    assert until(audited) == [("abandoned", "nucleic"), *allowed, *denied]
    public = [file for name in ("ledger", "logs") for file in (nucleic.home / name).rglob("*.*")]
    assert {file.relative_to(nucleic.home).parts[0] for file in public} == {"ledger", "logs"}
    assert not any(b"wanted.test" in file.read_bytes() for file in public)


def test_set_up_asks_but_check_teardown_and_open_only_report(nucleic, closing):
    served = behind_proxy(nucleic, closing)
    scripts = {
        "setup": curl("http://setup.test/"),
        "check": curl("http://listed.test/ http://denied.test/ http://check.test/{1,2}"),
        "teardown": curl("http://ruled.test/ http://teardown.test/"),
    }
    lines = [f"{name} = {json.dumps(script)}" for name, script in scripts.items()]
    toml = "\n".join([f'[repos."{nucleic.repo}"]', *lines])
    configure_sandbox(nucleic, toml, hosts=["listed.test", "denied.test"])
    for effect, host in (("allow", "ruled.test"), ("deny", "denied.test")):
        nucleic.cli("rules", "add", effect, "--fetch", host)
    session = run_sandboxed(nucleic, "WRITE: made text")
    request = nucleic.approval(session)
    assert (request.summary, served) == ("setup.test", [])
    assert "set-up" in request.asks_because
    nucleic.client.approve(request.id)
    nucleic.settle(session)

    terminal = Terminal(nucleic.argv("open", session.name), nucleic.env, nucleic.repo)
    with contextlib.closing(terminal):
        nucleic.until(session, lambda now: now.stage == "external")
        terminal.type(f"RUN: {curl('-o /dev/null http://open.test/')}\r/exit\r")
        terminal.see('"open.test"]')
    nucleic.settle(session)
    nucleic.client.check(session.id)
    nucleic.client.remove(session.id, force=True)
    assert served == ["setup.test/", "listed.test/", "ruled.test/", "ruled.test/"]
    refusals = [text for text in map(str, nucleic.notices) if "sandbox refused" in text]
    hosts = [text.split()[6].removesuffix(".test,") for text in refusals]
    assert hosts == ["setup", "denied", "check", "teardown", "teardown"]
    assert refusals[2].endswith('hosts = ["listed.test", "denied.test", "check.test"]')


SERVER = """require('http').createServer((_, answer) => answer.end('inside', () => process.exit()))
.listen(process.env.NUCLEIC_PORT, process.argv[1])""".replace("\n", "")


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


def test_only_named_ports_are_open_inwards_and_the_sessions_port_outwards(nucleic, closing):
    named, unnamed = (closing.enter_context(web_server(body)) for body in (b"named", b"private"))
    configure_sandbox(nucleic, hosts=[f"127.0.0.1:{named}"])
    urls = [f"http://localhost:{port}/" for port in (named, unnamed)]
    session = run_sandboxed(nucleic, f"RUN: {curl(*urls)}")
    output = last_output(nucleic, session)
    assert "named" in output
    assert "private" not in output

    nucleic.client.send(session.id, "RUN: " + curl("--noproxy ''", *urls))
    request = nucleic.approval(session)
    assert request.summary == f"localhost:{unnamed}"
    with pytest.raises(NucleicError, match=r"no rule can .* \[sandbox\]"):
        nucleic.client.approve_always(request.id)
    nucleic.client.approve(request.id)
    assert last_output(nucleic, session) == "namedprivate"

    addresses = ["127.0.0.1", "::1"][: 1 + has_ipv6()]
    # On macOS nothing is forwarded, so a client must use the server's own address.
    outer = addresses[::-1] if sys.platform == "linux" else addresses
    for inside, outside in zip(addresses, outer, strict=True):
        nucleic.client.send(session.id, f'RUN: {tool("node")} -e "{SERVER}" {inside}')
        until(lambda at=outside: fetch(at, session.port).endswith(b"inside"), "the server")
        nucleic.settle(session)

    if sys.platform == "linux":
        names = nucleic.of_each_process(psutil.Process.name)
        [maker] = [process for process, name in names.items() if name == "nucleic-ports"]
        nucleic.signal(maker.pid)
        assert fetch("127.0.0.1", session.port) == b""
        assert output_of(nucleic, session, curl(urls[0])) == "named"
        assert nucleic.show(session).restarts == 0


def wheel():
    files = {
        "tiny.py": "print('from the wheel')",
        "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "tiny-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    path = "/tiny-1.0-py3-none-any.whl"
    return {
        "/simple/tiny/": f'<!DOCTYPE html><a href="{path}">a</a>'.encode(),
        path: packed.getvalue(),
    }


def npm_package():
    manifest = {"name": "tiny", "version": "1.0.0"}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, text in (("package.json", json.dumps(manifest)), ("index.js", "// from npm")):
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    digest = base64.b64encode(hashlib.sha512(packed.getvalue()).digest()).decode()
    dist = {"tarball": "http://npm.test/tiny.tgz", "integrity": f"sha512-{digest}"}
    versions = {"1.0.0": manifest | {"dist": dist}}
    listing = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    return {"/tiny": json.dumps(listing).encode(), "/tiny.tgz": packed.getvalue()}


def test_pip_and_npm_install_through_the_proxy(nucleic, closing):
    tls, certificate = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), nucleic.root / "pypi.pem"
    tls.load_cert_chain(certificate, write_certificate("pypi.test", certificate))
    served = behind_proxy(nucleic, closing, wheel() | npm_package(), tls)
    for name in ("npm", "pip"):
        (nucleic.root / "bin" / name).symlink_to(tool(name))
    configure_sandbox(nucleic, hosts=["pypi.test", "npm.test"])
    pip = "pip install --target site --index-url https://pypi.test/simple --trusted-host pypi.test"
    npm = "npm install --prefix . --registry http://npm.test --no-audit --no-update-notifier"
    session = run_sandboxed(
        nucleic, f"RUN: {pip} --disable-pip-version-check tiny & {npm} tiny; wait"
    )
    output = last_output(nucleic, session)
    pages = ["pypi.test" + path for path in wheel()] + ["npm.test" + path for path in npm_package()]
    assert set(served) == set(pages), output
    assert Path(session.worktree, "site/tiny.py").read_text() == "print('from the wheel')"
    assert Path(session.worktree, "node_modules/tiny/index.js").read_text() == "// from npm"
