"""A sandboxed session, from the form to its requests to connect."""

import pytest
from playwright.sync_api import expect

from tests.cli.connections import fetching, users_proxy
from tests.support.sandboxes import configure_sandbox

pytestmark = pytest.mark.long


def test_starting_a_sandbox_and_answering_its_requests_to_connect(nucleic, new_tab, closing):
    env, reached = users_proxy(closing)
    nucleic.env |= env
    configure_sandbox(nucleic)
    tab = new_tab(permissions=["clipboard-read", "clipboard-write"]).pair()
    tab.go("New")
    tab.field("Task").fill(fetching("once.test", "always.test", "never.test"))
    tab.field("Name").fill("boxed")
    expect(tab.field("Approval mode").locator("[value=all]")).to_have_count(0)
    tab.field("Sandbox").select_option("yes")
    tab.field("Approval mode").select_option("all")
    tab.press("Start session")

    once = tab.request("boxed wants to connect to once.test")
    tab.press("Allow once", once)
    tab.go("Inbox")
    always = tab.request("boxed wants to connect to always.test")
    tab.press("Always…", always)
    tab.see("allow fetch always.test", tab.dialog)
    tab.confirm("Save and allow")
    tab.press("Deny…", tab.request("never.test"))
    tab.confirm("Deny")
    session = nucleic.settle(nucleic.client.session("boxed"))
    assert reached == ["http://once.test/", "http://always.test/"]
    assert [rule.scope for rule in nucleic.client.rules(everything=True)] == ["repo"]

    tab.go("Sessions")
    tab.see("Sandboxed", tab.row(session))
    tab.open_session(session)
    tab.press("Copy")
    tab.see("Copied.")
    assert tab.page.evaluate("navigator.clipboard.readText()") == 'hosts = ["never.test"]'
    tab.follow("Details")
    expect(tab.field("Approval mode")).to_have_value("all")
