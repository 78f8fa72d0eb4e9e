"""The page in one browser profile, driven by what its user sees."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from nucleic.sync import Remotes
from tests.support.remote import free_port

_REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
    reportError(new Error(`The policy forbade ${event.blockedURI}`)))"""

_SET_HIDDEN = """(value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


class Tab:
    def __init__(self, page, host):
        self.host, self.context = host, page.context
        self.faults = []
        self.allowed = set()  # Each HOST:PORT that the page has a reason to reach.
        self.context.add_init_script(_REPORT_VIOLATIONS)
        self.context.on("weberror", lambda raised: self.faults.append(str(raised.error)))
        self.context.on("request", self._check_origin)
        self.use(page)

    def use(self, page):
        self.page = page
        page.on("websocket", self._check_origin)

    def close(self):
        self.context.close()
        assert not self.faults

    def allow(self, url):
        self.allowed.add(urlsplit(url).netloc)

    def open(self, url):
        self.allow(url)
        self.page.goto(url)

    def pair(self, scope="control", url=None):
        self.open(url or page_link(self.host, scope))
        self.see_heading("Inbox")
        return self

    def go(self, screen):
        """Opens one of the main screens. Within a session, a phone first has to go back."""
        if not self.page.locator(".tabs").is_visible():
            self.follow("All sessions")
        self.page.locator(".tabs").get_by_role("link", name=screen).click()

    def open_session(self, session, part="Conversation"):
        self.go("Sessions")
        self.row(session).click()
        self.follow(part)

    def act(self, action):
        self.press("Actions")
        self.press(action, self.dialog)

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    @property
    def conversation(self):
        return self.page.get_by_role("region", name="Conversation")

    def row(self, session):
        return self.page.locator(".session-row", has_text=session.name)

    def request(self, text=""):
        return self.page.get_by_role("article").filter(has_text=text)

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def field(self, label):
        labelled = self.page.get_by_label(re.compile(f"^{label}"))
        return labelled.and_(self.page.locator("input, select, textarea"))

    def press(self, name, within=None):
        self._tap(self.button(name, within))

    def follow(self, name):
        self._tap(self.link(name))

    def confirm(self, verb):
        self.press(verb, self.dialog)
        expect(self.dialog).to_have_count(0)

    def send(self, text):
        self.field("Message").fill(text)
        self.press("Send")
        expect(self.field("Message")).to_have_value("")

    def set_hidden(self, is_hidden):
        self.page.evaluate(_SET_HIDDEN, is_hidden)

    def see(self, text, within=None):
        expect((within or self.page).get_by_text(text).filter(visible=True).first).to_be_visible()

    def see_no(self, text):
        expect(self.page.get_by_text(text)).to_have_count(0)

    def see_heading(self, name):
        expect(self.page.get_by_role("heading", name=name, level=1)).to_be_visible()

    def see_status(self, label):
        expect(self.page.locator(".session-header .badge")).to_have_text(label)

    def _tap(self, target):
        is_phone = self.page.viewport_size["width"] < 600
        (target.tap if is_phone else target.click)()

    def _check_origin(self, request):
        if urlsplit(request.url).netloc not in self.allowed:
            self.faults.append(f"A request went to {request.url}")


def page_link(host, scope="control"):
    """The link of `nucleic web`, on a port that no other test will take."""
    host.page_port = getattr(host, "page_port", None) or free_port()
    return Remotes(env=host.env).serve_page(scope, port=host.page_port, repo=host.repo).url


def invite(host, closing, scope="control"):
    """The invitation of `nucleic pair`."""
    return closing.enter_context(Remotes(env=host.env).invite(scope, repo=host.repo))
