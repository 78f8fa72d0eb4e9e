"""Another site in the same browser gets nothing, and a page that came insecurely does nothing."""

import pytest
from playwright.sync_api import expect

from nucleic.sync import Remotes
from tests.support.remote import free_port, until_failures
from tests.web.servers import HOST_NAME
from tests.web.tab import invite

pytestmark = pytest.mark.long

OPENS = """(address) => new Promise((resolve) => {
    const socket = new WebSocket(address);
    socket.onopen = socket.onerror = ({ type }) => resolve(type === "open");
})"""


def test_another_site_can_neither_frame_the_page_nor_open_its_socket(nucleic, tab, site):
    page = tab.page.url.partition("#")[0]
    assert tab.page.evaluate(OPENS, page.replace("http", "ws"))
    Remotes(env=nucleic.env).export_page(site.folder / "copy")
    (site.folder / "index.html").write_text(
        f'<iframe id="gateway" src="{page}"></iframe><iframe id="copy" src="copy/"></iframe>'
    )
    with tab.page.expect_event("requestfailed") as framing:
        tab.open(site.url)
    assert (framing.value.url, framing.value.failure) == (page, "net::ERR_BLOCKED_BY_RESPONSE")
    # A static host sends no header against framing, so there the page itself refuses.
    tab.see("Nucleic does not run inside another page", tab.page.frame_locator("#copy"))
    assert not tab.page.evaluate(OPENS, page.replace("http", "ws"))
    until_failures(nucleic, "foreign_origin")

    tab.open(page.replace("127.0.0.1", "rebound.test"))
    tab.see("Nucleic does not know this address as its own.")


def test_outside_a_secure_context_it_says_how_to_fix_that(nucleic, new_tab, closing):
    port, tab, sockets = free_port(), new_tab(), []
    nucleic.configure(f'[sync]\nlisten = "127.0.0.1:{port}"\naddress = "ws://{HOST_NAME}:{port}"')
    tab.page.on("websocket", lambda socket: sockets.append(socket))
    tab.open(invite(nucleic, closing).url)
    tab.see("This page needs HTTPS")
    tab.see("tailscale serve")
    expect(tab.field("Link or code")).to_have_count(0)
    assert sockets == [] and Remotes(env=nucleic.env).devices() == []


def test_the_policy_is_in_force_and_the_tests_notice_a_breach(tab, site):
    tab.page.evaluate(
        """(url) => new Promise((resolve) => {
            addEventListener("securitypolicyviolation", resolve);
            new Image().src = url;
        }).then(() => new Promise(setTimeout))""",
        f"{site.url}/image",
    )
    assert site.asked == []
    assert set(tab.faults) == {
        f"A request went to {site.url}/image",
        f"The policy forbade {site.url}/image",
    }
    tab.faults.clear()
