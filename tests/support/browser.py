"""Drives the page in a real Chromium. Run it under `scripts/isolated`."""

import contextlib

from playwright.sync_api import expect, sync_playwright

from tests.support.tools import built_page, tool
from tests.support.waiting import PATIENCE_S

SIZES = {
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
    "desktop": {"viewport": {"width": 1280, "height": 800}},
}
_UNWANTED_FEATURES = (
    # For each profile these start two more renderers, at three times the cost of the page's own.
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "PreloadTopChromeWebUI",
    "SpareRendererForSitePerProcess",
    # This list replaces Playwright's, so it repeats those that matter here.
    "AimEnabled",
    "DestroyProfileOnBrowserClose",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
)


@contextlib.contextmanager
def chromium(*flags):
    built_page()
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        features = f"--disable-features={','.join(_UNWANTED_FEATURES)}"
        flags = ["--disable-quic", "--disable-gpu", features, *flags]
        browser = playwright.chromium.launch(executable_path=tool("chromium"), args=flags)
        with contextlib.closing(browser):
            yield browser


def new_page(browser, size, **options):
    """A tab in a new profile, which is a device that has not been paired."""
    context = browser.new_context(**SIZES[size] | options, locale="en-US")
    context.set_default_timeout(PATIENCE_S * 1000)
    return context.new_page()


def pair(page, harness, scope="control"):
    """Opens the link of `nucleic web`, and waits until the inbox is shown."""
    page.goto(harness.json("web", "--no-open", "--scope", scope)["url"])
    expect(page.get_by_role("heading", name="Inbox", level=1)).to_be_visible()
    return page
