"""Follows one session on a terminal, and decides what typed input is for.

A key answers a request only if that request was on screen when it was typed. So the input line
belongs to one request, to a follow-up, or to nothing. It passes to a request only after that is
printed and all earlier keys are processed, and it is emptied whenever its owner changes. After a
request vanishes, input is ignored for a moment, because the user may be about to press a key.
"""

import asyncio
import contextlib
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from nucleic.api import Approval, NucleicError, Rule, Session
from nucleic.cli import ctrl_c
from nucleic.cli.history import turns_until
from nucleic.cli.invocation import Invocation, error_text
from nucleic.cli.live import slash
from nucleic.cli.live.asking import Asking, Submission
from nucleic.cli.live.feed import Feed, Update
from nucleic.cli.live.terminal import InputLine, Terminal
from nucleic.cli.output import spinner
from nucleic.cli.views import labels
from nucleic.cli.views.conversation import Conversation
from nucleic.cli.views.requests import request_card
from nucleic.cli.views.widths import fit
from nucleic.core.transcript.events import ApprovalRequested

_IGNORE_KEYS_AFTER_WITHDRAWAL_S = 1.0


class LiveView:
    def __init__(self, call: Invocation, session: Session, *, since: int, stays: bool) -> None:
        """With `stays`, the view takes follow-ups.

        Otherwise it ends when the session's work does.
        """
        self._client, self._screen = call.client, call.out
        self._session, self._since, self._stays = session, since, stays
        self._terminal = Terminal(call.out)
        turns_before = partial(turns_until, call.client, session.id, since)
        self._conversation = Conversation(call.out, session.name, call.for_host, turns_before)
        self._commands = slash.SlashCommands(call.client, call.out, session.id, call.for_host)
        self._draft = ""
        self._asking: Asking | None = None
        self._takes_follow_up = False
        self._ignore_keys_until = 0.0
        self._answered: set[str] = set()
        self._has_ended = False
        self._sender = ThreadPoolExecutor(1)  # One thread, so that commands keep their order.
        self._sent: list[tuple[Future[object], Approval | str]] = []

    def run(self) -> Session | None:
        """Runs the view. Returns the session when its work ends, or None if the user detached."""
        with self._sender, contextlib.suppress(EOFError), ctrl_c.left_to_asyncio():
            asyncio.run(self._run())  # EOFError means that the terminal went away.
        self._screen.write(self._conversation.end_reply())
        self._screen.line(self._outcomes().removesuffix("\n"))
        return self._session if self._has_ended else None

    async def _run(self) -> None:
        tasks: list[asyncio.Task[None]] = []

        def begin() -> None:
            self._hand_over(follow_up=self._stays and self._session.status != "waiting")
            tasks.extend(map(asyncio.create_task, (self._follow(), self._animate())))
            for task in tasks:
                task.add_done_callback(lambda _: self._terminal.close())

        await self._terminal.app.run_async(pre_run=begin, set_exception_handler=False)
        for task in tasks:
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await task  # Re-raises any error that ended the task.

    async def _follow(self) -> None:
        loop = asyncio.get_running_loop()
        with ThreadPoolExecutor(1) as reader:
            feed = reader.submit(Feed, self._client, self._session.id, self._since).result()
            try:
                while not self._has_ended:
                    self._apply(await loop.run_in_executor(reader, feed.next))
            finally:
                reader.submit(feed.close)

    async def _animate(self) -> None:
        while True:
            self._terminal.show(self._draft, self._status())
            await asyncio.sleep(spinner.FRAME_S)

    def _apply(self, update: Update) -> None:
        session = self._session = update.session
        # A request is shown in full when its turn to be answered comes.
        events = (r.event for r in update.records if not isinstance(r.event, ApprovalRequested))
        text = "".join(map(self._conversation.feed, events))
        if update.records:
            text += self._conversation.catch_up()
            self._draft = self._conversation.draft()
        self._terminal.print(text + self._outcomes())
        self._withdraw_unless_among(update.requests)
        if update.is_caught_up:
            self._offer([r for r in update.requests if r.id not in self._answered])
            asks = session.status == "waiting" and session.health == "ok"
            self._has_ended = not (self._stays or session.busy or asks)
        self._terminal.show(self._draft, self._status())

    # What the input line belongs to.

    def _withdraw_unless_among(self, requests: list[Approval]) -> None:
        if self._asking and all(r.id != self._asking.request.id for r in requests):
            self._hand_over()
            self._ignore_keys_until = time.monotonic() + _IGNORE_KEYS_AFTER_WITHDRAWAL_S

    def _offer(self, requests: list[Approval]) -> None:
        if self._asking or time.monotonic() < self._ignore_keys_until:
            return
        self._terminal.take_typed_keys()
        if requests and not self._terminal.typed:  # A half-written follow-up keeps the keyboard.
            self._hand_over()
            rules = self._proposed_rules(requests[0])
            self._terminal.print(request_card(self._screen, requests[0], rules) + "\n")
            self._terminal.take_typed_keys()
            self._hand_over(asking=Asking(self._client, requests[0], rules))
        elif self._stays and not self._takes_follow_up:
            self._hand_over(follow_up=True)

    def _proposed_rules(self, request: Approval) -> list[Rule]:
        try:
            return self._client.proposed_rules(request.id)
        except NucleicError:  # It was answered just now, and the next update withdraws it.
            return []

    def _hand_over(self, *, asking: Asking | None = None, follow_up: bool = False) -> None:
        self._asking, self._takes_follow_up = asking, follow_up
        line = None
        if asking:
            prompt = self._screen.paint(asking.prompt, "bold yellow")
            line = InputLine(prompt, partial(self._on_answer, asking))
        elif follow_up:
            line = InputLine(self._screen.paint("› ", "bold"), self._on_follow_up)
        self._terminal.set_line(line)

    def _on_answer(self, asking: Asking, line: str) -> None:
        action = asking.take(line)
        self._hand_over(asking=asking if action is None else None)
        if action is not None:
            self._answered.add(asking.request.id)
            self._send(action, asking.request)

    def _on_follow_up(self, text: str) -> None:
        if text.strip():
            self._send(partial(self._commands.take, text), text)

    # Commands go from a thread, so that the view never waits for one.

    def _send(self, action: Submission, about: Approval | str) -> None:
        self._sent.append((self._sender.submit(action), about))

    def _outcomes(self) -> str:
        """Returns the text to print for the commands that have finished.

        If an answer failed, its request is asked again. If a follow-up failed, it is put back in
        the input line.
        """
        text = ""
        while self._sent and self._sent[0][0].done():
            outcome, about = self._sent.pop(0)
            try:
                if isinstance(shown := outcome.result(), slash.Shown):
                    text += shown.painted
            except NucleicError as error:
                text += error_text(self._screen, error) + "\n"
                if isinstance(about, Approval):
                    if error.code != "already_answered":
                        self._answered.discard(about.id)
                elif self._takes_follow_up and not self._terminal.typed:
                    self._terminal.put_back(about)
        return text

    def _status(self) -> str:
        session = self._session
        if self._asking:
            text = self._asking.hint
        elif session.status == "waiting" and self._terminal.typed:
            waits = "A request is waiting. Send or clear your line (Ctrl-U) to see it."
            return self._screen.paint(fit(waits, self._screen.width), "bold yellow")
        else:
            spin = f"{spinner.frame(self._screen)} " if session.busy else ""
            attached = len(self._commands.attached)
            queued = session.queued_prompts if session.stage == "turn" else 0
            text = labels.joined(
                spin + labels.activity(session),
                session.reason if session.cluster else None,
                session.fix,
                f"{queued} queued" if queued else None,
                f"{attached} attached" if attached else None,
                labels.spending(session),
                "Ctrl-C detaches",
            )
        return self._screen.paint(fit(text, self._screen.width), "dim")
