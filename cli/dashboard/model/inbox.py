"""Which request the bar shows, and whether a key can have been meant for it.

The bar keeps a request until it is answered. When that happens elsewhere, the bar says so and
waits for a key before it shows another. Keys typed before a request could be read are ignored.
"""

from collections.abc import Callable, Iterable

from nucleic.cli.dashboard.model.hosts import Key, Request

_DELAY_ON_ARRIVAL_S = 1.0  # How long keys are ignored after a request appears by itself.
_DELAY_AFTER_KEY_S = 0.3  # The same after a key brought it up. It outlasts a double press.
_GONE_SHOWN_S = 4.0


class Inbox:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._listed: list[Request] = []
        self._answered: set[Key] = set()
        self._delay_s = _DELAY_ON_ARRIVAL_S
        self._gone_at = 0.0
        self.current: Request | None = None
        self.gone: Request | None = None  # It was in the bar when it ceased to wait.
        self.live_at: float | None = None  # When it starts to take keys. None until it is drawn.
        self.is_cut = False  # The bar has no room for all of it.
        self.to_confirm: str | None = None  # The key that waits for a second one.

    @property
    def waiting(self) -> list[Request]:
        return [request for request in self._listed if request.key not in self._answered]

    @property
    def is_live(self) -> bool:
        return self.live_at is not None and self._now() >= self.live_at

    def update(self, requests: Iterable[Request]) -> None:
        self._listed = sorted(requests, key=lambda request: request.approval.requested_at)
        listed = {request.key for request in self._listed}
        self._answered &= listed
        if self.current and self.current.key not in listed:
            gone = self.current
            self._show(None, _DELAY_ON_ARRIVAL_S)
            self.gone, self._gone_at = gone, self._now()
        elif self.current is None and self.gone is None and self.waiting:
            self._show(self.waiting[0], _DELAY_ON_ARRIVAL_S)

    def tick(self) -> None:
        if self.gone and not self.waiting and self._now() > self._gone_at + _GONE_SHOWN_S:
            self.gone = None

    def drawn(self) -> None:
        if self.live_at is None:
            self.live_at = self._now() + self._delay_s

    def covered(self) -> None:
        self.live_at = self.to_confirm = None

    def takes_key(self, typed_at: float) -> bool:
        if self.live_at is not None and typed_at < self.live_at:
            # The key may be held down, so the delay starts again.
            self.live_at = max(self.live_at, typed_at + _DELAY_AFTER_KEY_S)
        return self.current is not None and self.live_at is not None and typed_at >= self.live_at

    def show_next(self) -> None:
        keys = [request.key for request in self.waiting]
        at = keys.index(self.current.key) + 1 if self.current else 0
        self._show(self.waiting[at % len(keys)] if keys else None, _DELAY_AFTER_KEY_S)

    def show_of(self, session: Key) -> None:
        own = [request for request in self.waiting if request.session == session]
        if own and not (self.current and self.current.session == session):
            self._show(own[0], _DELAY_AFTER_KEY_S)

    def answering(self, request: Request) -> None:
        self._answered.add(request.key)
        if self.current and self.current.key == request.key:
            self._show(next(iter(self.waiting), None), _DELAY_AFTER_KEY_S)

    def answer_failed(self, request: Request) -> None:
        self._answered.discard(request.key)
        self.update(self._listed)

    def _show(self, request: Request | None, delay_s: float) -> None:
        self.current, self.gone, self._delay_s = request, None, delay_s
        self.covered()
