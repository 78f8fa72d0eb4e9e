"""The ways in which a page is paired with its hosts, and reaches them."""

import json
import subprocess
import textwrap
from pathlib import Path

import pytest
import segno
from playwright.sync_api import expect

from nucleic.sync import Remotes
from tests.support.harness import Harness
from tests.support.remote import RelayProcess, free_port
from tests.support.waiting import until
from tests.web.servers import HOST_NAME, caddy
from tests.web.tab import invite, page_link

pytestmark = pytest.mark.long

WORKER_SCOPE = "async () => (await navigator.serviceWorker.ready).scope"


def approve_a_command(tab, host):
    session = host.run("RUN: touch made")
    tab.press("Allow", tab.request("touch made"))
    until(Path(session.worktree, "made").exists, "the command to run")


def write_video(path, text, is_inverted):
    """Writes one frame of a QR code in the YUV4MPEG2 format."""
    rows = list(segno.make_qr(text, error="L").matrix_iter(scale=6, border=12))
    brightness = bytes(235 if bool(dark) == is_inverted else 16 for row in rows for dark in row)
    head = f"YUV4MPEG2 W{len(rows)} H{len(rows)} F10:1 Ip A1:1 C420jpeg\nFRAME\n"
    path.write_bytes(head.encode() + brightness + b"\x80" * (len(brightness) // 2))


def test_pasting_a_code_and_forgetting_the_host(nucleic, new_tab):
    link, tab = page_link(nucleic), new_tab()
    tab.open(link.partition("#")[0])
    tab.field("Link or code").fill(link[:-3])
    tab.press("Pair")
    tab.see("That is not a whole pairing code.")
    tab.field("Link or code").fill(textwrap.fill(f"Open {link} soon", 40))
    tab.press("Pair")
    tab.see("No requests are waiting")

    tab.go("Settings")
    tab.press("Forget this host…")
    tab.confirm("Forget")
    tab.see_heading("Welcome to Nucleic")
    assert Remotes(env=nucleic.env).devices() == []
    tab.page.reload()
    tab.field("Link or code").fill(link)
    tab.press("Pair")
    tab.see("The host refused the code")
    tab.field("Link or code").fill(page_link(nucleic))
    tab.press("Pair")
    tab.see("browser, paired")


def test_scanning_a_code_from_a_light_or_a_dark_terminal(nucleic, new_tab, browser_files):
    for is_inverted in (False, True):
        link, tab = page_link(nucleic), new_tab(permissions=["camera"])
        write_video(browser_files / "camera.y4m", link, is_inverted)
        tab.open(link.partition("#")[0])
        tab.press("Scan the QR code")
        tab.see("No requests are waiting")


def test_two_hosts_share_one_inbox(nucleic, tab, closing):
    (nucleic.root / "b").mkdir()
    other, port = Harness(nucleic.root / "b"), free_port()
    closing.callback(lambda: (faults := other.close()) and pytest.fail(str(faults)))
    page = tab.page.url.partition("#")[0]
    other.configure(f'[sync]\nlisten = "127.0.0.1:{port}"\n[web]\nurl = "{page}"')
    link = invite(other, closing).url

    # Any site can link here with a code, so nothing may be dialled before the user agrees.
    tab.page.goto(link)
    tab.see(f"127.0.0.1:{port}", tab.dialog)
    tab.confirm("Cancel")
    assert Remotes(env=other.env).devices() == [] and not tab.faults
    tab.allow(f"ws://127.0.0.1:{port}")
    tab.page.goto(link)
    tab.confirm("Pair")

    here, there = nucleic.run("RUN: touch here"), other.run("RUN: touch there")
    expect(tab.request()).to_have_count(2)
    tab.page.reload()
    tab.press("Allow", tab.request("touch there"))
    until(Path(there.worktree, "there").exists, "the command to run")
    assert nucleic.show(here).status == "waiting"

    tab.go("Search")
    tab.field("Search all sessions").fill("touch")
    expect(tab.page.locator(".hit", has_text="Prompt").locator("b")).to_have_text(
        [here.name, there.name]
    )
    tab.go("Inbox")

    other.client.stop_service()
    tab.see("Not live.")
    tab.press("Allow", tab.request("touch here"))
    tab.see("A host is out of reach")
    until(Path(here.worktree, "here").exists, "the command to run")


def test_through_a_relay_from_a_static_site(nucleic, new_tab, site, closing):
    closing.callback((relay := RelayProcess(nucleic)).close)
    nucleic.cli("web", "--export", site.folder / "app")
    nucleic.configure(f'[sync]\nrelay = "{relay.url}"\n[web]\nurl = "{site.url}/app"')
    tab = new_tab(service_workers="allow")
    tab.allow(relay.url)
    tab.open(invite(nucleic, closing).url)
    tab.confirm("Pair")
    approve_a_command(tab, nucleic)
    assert tab.page.evaluate(WORKER_SCOPE) == f"{site.url}/app/"

    relay.close()
    tab.see("Not live.")
    relay.start()
    approve_a_command(tab, nucleic)
    assert not [path for path in site.asked if "nucleic1-" in path]


def test_behind_caddy_with_tls_under_a_prefix(nucleic, new_tab, browser_files, closing):
    gateway = free_port()
    port = closing.enter_context(caddy(nucleic.root / "caddy", browser_files / "host.pem", gateway))
    place = f"{HOST_NAME}:{port}/nucleic/"
    nucleic.configure(f'[sync]\nlisten = "127.0.0.1:{gateway}"\naddress = "wss://{place}"')
    pairing = subprocess.Popen(
        nucleic.argv("pair", "--json"), stdout=subprocess.PIPE, env=nucleic.env, cwd=nucleic.repo
    )
    closing.enter_context(pairing)
    closing.callback(pairing.kill)
    tab = new_tab(service_workers="allow").pair(url=json.loads(pairing.stdout.readline())["url"])
    assert pairing.wait() == 0
    approve_a_command(tab, nucleic)
    assert tab.page.evaluate(WORKER_SCOPE) == f"https://{place}"
    manifest = tab.context.new_cdp_session(tab.page).send("Page.getAppManifest")
    assert (manifest["errors"], manifest["manifest"]["startUrl"]) == ([], f"https://{place}")

    nucleic.client.stop_service()  # Caddy now answers with 502.
    tab.page.reload()
    tab.see(f"Nothing answers at {HOST_NAME}:{port}.")


def test_the_link_of_web_works_while_a_phone_is_being_paired(nucleic, new_tab, closing):
    port = nucleic.page_port = free_port()
    nucleic.configure(f'[sync]\nlisten = "127.0.0.1:{port}"')
    phone_link = invite(nucleic, closing).url
    new_tab("desktop").pair()
    new_tab().pair(url=phone_link)
    assert len(Remotes(env=nucleic.env).devices()) == 2
