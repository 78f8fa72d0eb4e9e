"""Looks a screen over: with axe in both colour schemes, for overflow, and for planted elements."""

from pathlib import Path

from playwright.sync_api import expect

AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"
VIOLATIONS = """async (options) => (await axe.run({
    preload: false, resultTypes: ["violations"], ...options })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map((at) => `${id}: ${at.html} ${at.failureSummary}`))"""
# Only a table may scroll sideways, and only text that ends in an ellipsis may be cut off.
OVERFLOWING = """() => [...document.querySelectorAll("html, body *")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1 && each.clientWidth > 1)
    .filter((each) => each.matches("html") || getComputedStyle(each).overflowX !== "visible")
    .filter((each) => !each.matches(".table-scroller, .truncated, input, select"))
    .map((each) => `overflow: ${each.cloneNode().outerHTML}`)"""
# The policy would stop most of these from working, so the test also looks for the elements.
FOREIGN_ELEMENTS = """() => [...document.body.querySelectorAll(`[data-planted], [onerror], script,
    iframe, style, link, meta, object, embed, img:not([src="icon.svg"]),
    a:not([href^="#/"], [href^="http"][target=_blank][rel="noopener noreferrer"])`)]
    .map((each) => each.outerHTML)"""
EVERYTHING_STORED = """async () => {
    const done = (request) => new Promise((ok) => (request.onsuccess = () => ok(request.result)));
    const stored = {
        local: { ...localStorage }, session: { ...sessionStorage }, rows: [], files: [],
    };
    for (const { name } of await indexedDB.databases()) {
        const database = await done(indexedDB.open(name));
        for (const store of database.objectStoreNames)
            stored.rows.push(await done(database.transaction(store).objectStore(store).getAll()));
    }
    for (const name of await caches.keys())
        for (const response of await (await caches.open(name)).matchAll())
            stored.files.push(response.url + await response.text());
    return JSON.stringify([stored, document.cookie]);
}"""


class Inspector:
    def __init__(self, tab):
        self.tab, self.findings = tab, []

    def look(self, text, *, reload=False):
        """With `reload`, the screen has to come back from its address alone."""
        page = self.tab.page
        self.tab.see(text)
        if reload:
            page.reload()
            self.tab.see(text)
        expect(page.locator(".loading")).to_have_count(0)
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text())
        found = page.evaluate(OVERFLOWING) + page.evaluate(VIOLATIONS, {})
        found += [f"planted: {each}" for each in page.evaluate(FOREIGN_ELEMENTS)]
        page.emulate_media(color_scheme="dark")  # Nothing but the colours differs.
        found += page.evaluate(VIOLATIONS, {"runOnly": ["color-contrast", "link-in-text-block"]})
        page.emulate_media(color_scheme="light")
        self.findings += [f"At {text!r}, {each}" for each in found]

    def look_at_dialog(self, text):
        self.tab.see(text, self.tab.dialog)
        self.look(text)
        self.tab.page.keyboard.press("Escape")
        expect(self.tab.dialog).to_have_count(0)
