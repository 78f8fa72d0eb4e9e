"""Speaks to `codex app-server`. docs/agents/codex.md says how it is launched, and why."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from nucleic.adapters.base import Adapter, Launch, LoginProbe, Part, ResumeRefused, Unusable
from nucleic.adapters.codex import handshake, inspection, sandbox, usage
from nucleic.adapters.codex.approvals import Approvals
from nucleic.adapters.codex.endings import LOGIN_FIX
from nucleic.adapters.codex.flags import Flags, read_flags, terminal_argv
from nucleic.adapters.codex.history import CodexHistory
from nucleic.adapters.codex.link import Link, user_input
from nucleic.adapters.codex.notifications import Notifications
from nucleic.adapters.codex.rollouts import Rollouts
from nucleic.adapters.codex.threads import Threads
from nucleic.adapters.codex.turns import Turns
from nucleic.adapters.history import Access, Files, History, Stored
from nucleic.adapters.inspection import Finding, Surroundings
from nucleic.adapters.jsonrpc import is_request_id, is_response
from nucleic.adapters.needs import Needs, UserSetUp
from nucleic.core.model import Json
from nucleic.core.transcript.calls import Capabilities, Decision
from nucleic.core.transcript.events import AgentReady, ConversationChanged

_CHECK_FIX = "codex doctor"


class CodexAdapter(Adapter):
    protocol = "codex"
    programs = ("codex",)
    capabilities = Capabilities(deny_message=True, steering=True, plan_mode=True, resume=True)
    login_fix = LOGIN_FIX
    reports_cost = "never"
    reports_tokens = "each_call"
    attachment_kinds = frozenset({"image", "text"})
    install_fix = "npm install -g @openai/codex"
    lowest_version = "0.177.3"
    account_variables = ("CODEX_HOME", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY")
    ungated = (
        "Commands that its own rules/ allow run unasked, as does input to a running command.",
        "So do its web search, its image viewer and its hooks.",
        "Tools of apps, plugins and a repository's own MCP servers follow its own settings.",
    )
    must_ask = frozenset({"shell", "apply_patch"})

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        link = self._link = Link(self._write, self._report)
        threads = self._threads = Threads(link)
        self._turns = Turns(link, threads, planning=launch.plan)
        self._approvals = Approvals(link, threads)
        self._notifications = Notifications(link, threads, self._turns, self._approvals, launch.cwd)
        self._version: str | None = None
        self._settings: Json = {}

    @cached_property
    def _flags(self) -> Flags:
        return read_flags(self.launch)

    def argv(self) -> list[str]:
        return [*self.launch.program, "app-server", *self._flags.server_args]

    def terminal_argv(self) -> list[str]:
        return terminal_argv(self.launch)

    def bypass(self) -> str | None:
        if self._flags.reviewer != "user":
            return "With --approve-for-me, Codex's own reviewer decides in Nucleic's place."
        if (policy := self._flags.policy) != "untrusted":
            return f"With the approval policy {policy}, Codex runs commands and edits unasked."
        return None

    def inspect(self, around: Surroundings) -> Iterable[Finding]:
        return inspection.findings(around)

    def history(self, access: Access) -> History:
        return CodexHistory(access)

    def stored(self, files: Files) -> Stored:
        return Rollouts(files)

    def needs(self, user: UserSetUp) -> Needs:
        return sandbox.needs(self.launch, self._flags, user)

    def login_probe(self) -> LoginProbe:
        return LoginProbe(tuple(self.argv()), handshake.login_questions(self.launch))

    def logged_in(self, probe_stdout: bytes) -> bool | None:
        return handshake.may_be_logged_in(probe_stdout, self._flags)

    # The handshake: initialize, read the user's configuration, then start or resume the thread.

    def _start(self) -> None:
        self._link.call("initialize", handshake.INITIALIZE, self._initialized)

    def _initialized(self, result: Json, error: str | None) -> None:
        if error:
            self._report(Unusable(f"Codex refused to start: {error}", self.install_fix))
            return
        self._version = handshake.version_in(result)
        self._link.rpc.notify("initialized")
        self._link.call("config/read", {"cwd": self.launch.cwd}, self._configured)

    def _configured(self, result: Json, _: str | None) -> None:
        config = result["config"] if isinstance(result.get("config"), dict) else None
        self._settings = handshake.thread_settings(self.launch, self._flags, config)
        if self.launch.sandboxed and (own := handshake.own_limits(self._flags, config)):
            text = f"Codex's own sandbox cannot run inside Nucleic's, so {own} has no effect."
            self._link.notice("flag_overruled", text)
        self._open_thread(self.launch.resume_id, self._ready)

    def _open_thread(self, resume_id: str | None, opened: Callable[[], None]) -> None:
        def answered(result: Json, error: str | None) -> None:
            thread = result.get("thread")
            thread_id = thread.get("id") if isinstance(thread, dict) else None
            if not thread_id or not isinstance(thread_id, str):
                reason = error or "Codex named no thread"
                refusal = Unusable(f"Codex could not start a conversation: {reason}", _CHECK_FIX)
                self._report(ResumeRefused(reason) if resume_id else refusal)
            elif mismatch := handshake.ignored_setting(self._settings, result):
                fix = "Install the Codex version that docs/agents/codex.md names."
                self._report(Unusable(mismatch, fix))
            else:
                self._adopt(thread_id, result)
                opened()

        resumed = {"threadId": resume_id, "excludeTurns": True}
        if resume_id and self.launch.fork_at:
            forked = resumed | {"lastTurnId": self.launch.fork_at, "deferGoalContinuation": True}
            self._link.call("thread/fork", self._settings | forked, answered)
        elif resume_id:
            self._link.call("thread/resume", self._settings | resumed, answered)
        else:
            self._link.call("thread/start", self._settings, answered)

    def _adopt(self, thread_id: str, opened: Json) -> None:
        self._threads.set_main(thread_id)
        self._threads.main.tokens = usage.counted_before(thread_id, self.launch.usage_cursor)
        self._turns.model_settings = {
            "model": opened["model"] if isinstance(opened.get("model"), str) else None,
            "reasoning_effort": opened.get("reasoningEffort"),
            "developer_instructions": None,  # Codex then uses its own instructions for the mode.
        }
        if isinstance(mode := opened.get("collaborationMode"), dict):
            self._turns.resumed_in(mode.get("mode"))

    def _ready(self) -> None:
        native_id, model = self._threads.main.id, self._turns.model_settings["model"]
        self._report(AgentReady(native_id=native_id, version=self._version, model=model))

    # The session.

    def _prompt(self, text: str, nonce: str, parts: Sequence[Part]) -> None:
        # Codex's slash commands live in its terminal interface, so these two are done here.
        command = None if self._turns.is_open else text.strip()
        if command == "/compact":
            self._turns.compact(nonce)
        elif command in ("/new", "/clear"):
            self._renew(nonce)
        else:
            self._turns.send(user_input(text, parts), nonce)

    def _renew(self, nonce: str) -> None:
        renewed = self._turns.renew(nonce)

        def opened() -> None:
            self._report(ConversationChanged(native_id=self._threads.main.id))
            renewed()

        self._open_thread(None, opened)

    def _steer(self, text: str, nonce: str, parts: Sequence[Part]) -> None:
        self._turns.send(user_input(text, parts), nonce)

    def _decide(self, key: str, decision: Decision) -> None:
        pending = self._approvals.decide(key, decision)
        if pending is None:
            self._turns.decide_plan(key, decision)
        elif decision.stop and not decision.allow:
            in_main = pending.thread is self._threads.main
            if not (in_main or pending.reading.can_stop):
                pending.thread.interrupt()
            if not (in_main and pending.reading.can_stop):
                self._turns.interrupt()

    def _interrupt(self) -> None:
        if self._turns.is_open:
            self._turns.interrupt()
            return
        for thread in self._threads.all():
            if thread.turn_id or thread.expected:
                thread.interrupt()
            thread.end_background_commands()

    def _translate(self, message: Json) -> str | None:
        method = message.get("method")
        if method == "item/agentMessage/delta" and "id" not in message:
            params = message["params"]
            self._threads.get(params["threadId"]).add_text(params["itemId"], params["delta"])
            return None
        shape = self._route(message)
        self._threads.report_background()
        return shape

    def _route(self, message: Json) -> str | None:
        if is_response(message):
            return None if self._link.take_response(message) else "no_method"
        if is_request_id(message.get("id")):
            params = message.get("params", {})
            return self._approvals.receive(message["id"], message["method"], params)
        return self._notifications.receive(str(message["method"]), message.get("params", {}))

    def _unreadable(self, head: bytes) -> None:
        self._approvals.decline_unreadable(head)
        if b'"item/completed"' in head:  # A call left open would count as background work for ever.
            for thread in self._threads.all():
                for tool_id in thread.open_tools():
                    if f'"{tool_id}"'.encode() in head:
                        thread.give_up_tool(tool_id)
            self._threads.report_background()
