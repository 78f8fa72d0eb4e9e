"""A push, from the switch in the page to the request that a tap on it opens."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.push_service import PushService
from tests.support.waiting import until

pytestmark = pytest.mark.long

# Chromium has no push service here, so these two calls stand for its half of a subscription.
SUBSCRIPTION = """{
    const { endpoint, p256dh, auth } = %s;
    const subscription = {
        toJSON: () => ({ endpoint, keys: { p256dh, auth } }),
        unsubscribe: async () => true,
    };
    PushManager.prototype.getSubscription = async () => subscription;
    PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
        window.serverKey = [...applicationServerKey];
        return subscription;
    };
}"""
# Chromium loses a notification if they are listed while it is being shown, so the test lists them
# only once this count has gone up.
COUNT_SHOWN = """() => {
    const show = registration.showNotification.bind(registration);
    self.countShown = 0;
    registration.showNotification = (...args) => show(...args).then(() => void countShown++);
}"""
SHOWN = """async () => (await registration.getNotifications())
    .map(({ title, body }) => ({ title, body }))"""
# A browser lets only a real tap open or focus a window, so the test does that part.
TAP = """async () => {
    let opened = null, work;
    clients.openWindow = async (url) => void (opened = url);
    WindowClient.prototype.focus = async () => undefined;
    const [notification] = await registration.getNotifications();
    const event = new NotificationEvent("notificationclick", { notification });
    event.waitUntil = (promise) => (work = promise);
    dispatchEvent(event);
    await work;
    return opened;
}"""


@pytest.fixture
def push_service(unstarted, tmp_path, closing):
    """A test names this before any fixture that starts the service."""
    service = closing.enter_context(PushService(tmp_path))
    unstarted.env |= service.env
    unstarted.client = unstarted.client_with()
    unstarted.configure(service.config)
    return service


def test_a_request_is_pushed_while_no_page_is_open(push_service, nucleic, new_tab):
    subscriber, tab = (
        push_service.subscriber(),
        new_tab(permissions=["notifications"], service_workers="allow"),
    )
    tab.context.add_init_script(SUBSCRIPTION % json.dumps(subscriber.arguments))
    tab.pair().go("Settings")
    tab.press("Turn on notifications")
    expect(tab.button("Send a test")).to_be_enabled()
    subscriber.signer = bytes(tab.page.evaluate("serverKey"))
    origin, [worker] = tab.page.evaluate("origin"), tab.context.service_workers
    worker.evaluate(COUNT_SHOWN)
    tab.page.close()

    tab.use(tab.context.new_page())
    devtools, registrations = tab.context.new_cdp_session(tab.page), []
    devtools.on(
        "ServiceWorker.workerRegistrationUpdated",
        lambda update: registrations.extend(update["registrations"]),
    )
    devtools.send("ServiceWorker.enable")
    # Playwright hands over events only during a call.
    until(lambda: tab.page.evaluate("true") and registrations, "the worker's registration")

    def deliver(number, title):
        plaintext = subscriber.plaintext(request := subscriber.until_requests(number)[-1]).decode()
        assert "walrus" not in f"{plaintext} {request}"
        place = {"origin": origin, "registrationId": registrations[0]["registrationId"]}
        devtools.send("ServiceWorker.deliverPushMessage", place | {"data": plaintext})
        until(lambda: worker.evaluate("countShown") == number, title)
        assert [each["title"] for each in worker.evaluate(SHOWN)] == [title]

    session = nucleic.run("SAY: walrus\nRUN: touch walrus", name="walrus")
    deliver(1, "An agent needs you")
    tab.page.goto(worker.evaluate(TAP))
    tab.see_heading("Request")
    tab.press("Allow", tab.request("touch walrus"))
    tab.see("Allowed by")

    deliver(2, "An agent has finished")
    assert worker.evaluate(TAP) is None  # The page that is open goes there instead.
    tab.see_heading(session.name)

    tab.go("Settings")
    tab.press("Send a test")
    deliver(3, "Notifications work")
    tab.press("Turn off")
    until(lambda: not nucleic.json("devices", "ls")[0]["gets_pushes"], "the host to be told")
    expect(tab.button("Turn on notifications")).to_be_enabled()


def test_a_browser_that_cannot_subscribe_says_so_only_once(new_tab):
    tab = new_tab(permissions=["notifications"], service_workers="allow")
    tab.context.add_init_script(
        "PushManager.prototype.subscribe = () => Promise.reject(new Error('No push service.'))"
    )
    tab.pair().go("Settings")
    tab.press("Turn on notifications")
    tab.see("The browser could not subscribe")
    tab.page.reload()
    expect(tab.button("Turn on notifications")).to_be_enabled()
    assert tab.page.get_by_text("could not subscribe").count() == 0
