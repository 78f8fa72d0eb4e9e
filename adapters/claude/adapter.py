"""Claude Code's stream-json protocol, with approvals over stdio or by MCP."""

from collections.abc import Iterable, Mapping, Sequence

from nucleic.adapters import fields
from nucleic.adapters.base import Adapter, Launch, LoginProbe, Part, Report, ResumeRefused, Unusable
from nucleic.adapters.claude import (
    command_line,
    content,
    endings,
    inspection,
    mcp,
    own_files,
    sandbox,
    tools,
)
from nucleic.adapters.claude.approvals import Approvals
from nucleic.adapters.claude.history import ClaudeHistory
from nucleic.adapters.claude.turns import Background, Turns
from nucleic.adapters.claude.usage import Meter
from nucleic.adapters.history import Access, Files, History, Stored
from nucleic.adapters.inspection import Finding, Surroundings
from nucleic.adapters.loopback import without_proxy_for_loopback
from nucleic.adapters.needs import Needs, UserSetUp
from nucleic.core.model import Json
from nucleic.core.text.display import one_line
from nucleic.core.transcript.calls import Capabilities, Decision
from nucleic.core.transcript.events import (
    AgentReady,
    ConversationChanged,
    Notice,
    TextDelta,
    ToolStarted,
)

_HANDSHAKE = "initialize"
_PROBE = "probe:"
_OVERRULED_MODES = ("acceptEdits", "auto", "bypassPermissions")
# Claude would retry a refused login for three minutes. A few tries let it refresh a token.
_LOGIN_RETRIES_MAX = 4

_UNNEEDED = frozenset(
    {"keep_alive", "tool_progress", "tool_use_summary", "auth_status", "prompt_suggestion"}
)
_UNNEEDED_SYSTEM = frozenset(
    {"status", "thinking_tokens", "permission_denied", "commands_changed", "files_persisted"}
    | {"task_started", "task_progress", "task_updated", "task_notification", "task_summary"}
    | {"hook_started", "hook_progress", "hook_response", "post_turn_summary"}
    | {"session_title_changed", "vcs_state_changed", "memory_recall"}
)
_UNNEEDED_STREAM = frozenset({"content_block_start", "content_block_stop", "message_stop", "ping"})


class ClaudeAdapter(Adapter):
    protocol = "claude"
    programs = ("claude",)
    special_settings = ("approvals", "ask_all")
    capabilities = Capabilities(
        modified_input=True,
        deny_message=True,
        steering=True,
        plan_mode=True,
        cost=True,
        resume=True,
    )
    reports_cost = "turn_end"
    reports_tokens = "each_call"
    attachment_kinds = frozenset({"image", "pdf", "text"})
    login_fix = endings.LOGIN_FIX
    install_fix = "npm install -g @anthropic-ai/claude-code"
    lowest_version = "2.1.358"
    account_variables = (
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
        *("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_USE_BEDROCK"),
        *("CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_CUSTOM_HEADERS"),
    )
    ungated = (
        "Hooks and MCP servers start unasked, and a PermissionRequest hook can approve a call.",
        "`@path` in a prompt reads that file.",
        "Managed settings with allowManagedPermissionRulesOnly drop the rule that makes it ask.",
    )
    must_ask = tools.COMMANDS_AND_EDITS

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._approvals = Approvals(launch.cwd, self._report, self._respond)
        self._own_files = self._approvals.own_files
        self._askers = mcp.Askers(self._probe, self._approvals.ask)
        self._approve_tool = mcp.ApproveTool(
            lambda *answer: self._to_callers.append(answer), self._askers.requested, self._withdraw
        )
        self._unconfirmed = {_HANDSHAKE}  # No prompt is taken until all of these are answered.
        self._version: str | None = None
        self._turns = Turns(self._report)
        self._background = Background(self._report)
        self._meter = Meter(launch.usage_cursor)
        self._native_id = launch.new_id if launch.fork_at else launch.resume_id or launch.new_id
        self._ready = False
        self._given_up = False
        self._cleared = False  # The user cleared the conversation, so a new id is expected.
        self._api_error: Json = {}
        self._rejection: Json = {}  # The usage limit that refused a call since the last result.
        self._requests_sent = 0
        self._sends_own_headers = False

    def argv(self) -> list[str]:
        return command_line.argv(self.launch)

    def terminal_argv(self) -> list[str]:
        return command_line.terminal_argv(self.launch)

    def terminal_environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return command_line.terminal_environment(inherited)

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        self._sends_own_headers = bool(inherited.get("ANTHROPIC_CUSTOM_HEADERS"))
        inside = {"HOME": self.launch.own_home} if self.launch.own_home else inherited
        self._own_files.folder = own_files.config_folder(inside)
        env = command_line.environment(inherited)
        return without_proxy_for_loopback(env) if self.launch.endpoint else env

    def bypass(self) -> str | None:
        return command_line.bypass(self.launch)

    def inspect(self, around: Surroundings) -> Iterable[Finding]:
        return inspection.findings(around)

    def history(self, access: Access) -> History:
        return ClaudeHistory(access)

    def stored(self, files: Files) -> Stored:
        return ClaudeHistory(files)

    def needs(self, user: UserSetUp) -> Needs:
        return sandbox.needs(self.launch, user)

    def login_probe(self) -> LoginProbe | None:
        return command_line.login_probe(self.launch)

    def logged_in(self, probe_stdout: bytes) -> bool | None:
        # The probe does not see a key that travels in a header of the user's own.
        return None if self._sends_own_headers else command_line.logged_in(probe_stdout)

    # To the agent.

    def _start(self) -> None:
        request = {"subtype": "initialize"}
        self._write({"type": "control_request", "request_id": _HANDSHAKE, "request": request})
        settings = command_line.gating_settings(self.launch)
        self._unconfirmed.add(self._request("apply_flag_settings", settings=settings))
        # Over stdin, the tokens are in no command line, variable or file.
        if servers := mcp.servers(self.launch):
            self._unconfirmed.add(self._request("mcp_set_servers", servers=servers))
        mode = command_line.permission_mode(self.launch)
        if self.launch.ask_all and mode in _OVERRULED_MODES:
            text = (
                f"Claude asks Nucleic even in {mode} mode. To be asked less, use Nucleic's modes."
            )
            self._report(Notice(code="flag_overruled", text=text))

    def _prompt(self, text: str, nonce: str, parts: Sequence[Part]) -> None:
        self._turns.sent(nonce)
        message = {"role": "user", "content": content.prompt(text, parts)}
        self._write({"type": "user", "uuid": nonce, "message": message})

    def _steer(self, text: str, nonce: str, parts: Sequence[Part]) -> None:
        self._prompt(text, nonce, parts)

    def _decide(self, key: str, decision: Decision) -> None:
        request, stops = self._approvals.live(key), decision.stop and not decision.allow
        # Claude's own stop ends only the agent or subagent that asked, and then runs any queued
        # steer.
        if request and stops and (request.subagent or self._turns.queued):
            self._request("interrupt", cancel_queued=True)
        self._approvals.decide(key, decision)

    def _interrupt(self) -> None:
        if not self._turns.open:
            for task_id in self._background.commands:
                self._request("stop_task", task_id=task_id)
        self._request("interrupt", cancel_queued=True)

    def _request(self, subtype: str, **arguments: object) -> str:
        self._requests_sent += 1
        request_id, request = f"{subtype}-{self._requests_sent}", {"subtype": subtype, **arguments}
        self._write({"type": "control_request", "request_id": request_id, "request": request})
        return request_id

    def _probe(self, key: str) -> None:
        request = {"subtype": "get_binary_version"}  # Any answer will do, an error too.
        self._write({"type": "control_request", "request_id": _PROBE + key, "request": request})

    def _respond(self, response: Json) -> None:
        if not self._approve_tool.answer(response):
            self._write({"type": "control_response", "response": response})

    # From the agent.

    def _called(self, number: int, body: bytes | None) -> None:
        if body is None:
            self._approve_tool.hung_up(number)
        else:
            self._approve_tool.called(number, body)

    def _withdraw(self, key: str) -> None:
        self._askers.drop(key)
        self._approvals.withdraw(key)

    def _unreadable(self, head: bytes) -> None:
        self._approvals.unreadable(head)

    def _translate(self, message: Json) -> str | None:
        match kind := message.get("type"):
            case "stream_event":
                return self._stream_event(message)
            case "system":
                return self._system(message)
            case "control_request":
                return self._approvals.requested(message)
            case "control_cancel_request":
                self._withdraw(str(message["request_id"]))
            case "control_response":
                self._response(message["response"])
            case "assistant":
                self._assistant(message)
            case "user":
                self._tool_results(message)
            case "command_lifecycle":
                self._turns.lifecycle(message)
            case "result":
                self._result(message)
            case "conversation_reset":
                self._cleared = True
            case "rate_limit_event":
                self._rate_limit(message["rate_limit_info"])
            case _ if kind not in _UNNEEDED:
                return str(kind)
        return None

    def _stream_event(self, message: Json) -> str | None:
        event = message["event"]
        kind = event["type"]
        nested = message.get("parent_tool_use_id") is not None
        if kind == "content_block_delta":
            if (delta := event["delta"])["type"] == "text_delta":
                subagent = content.subagent_of(message) if nested else None
                self._reports.append(TextDelta(text=delta["text"], subagent=subagent))
        elif kind == "message_start":
            self._report_if_any(self._meter.call_began(event["message"], nested))
        elif kind == "message_delta":
            self._report_if_any(self._meter.call_ended(event["usage"], nested))
        elif kind not in _UNNEEDED_STREAM:
            return f"stream_event/{kind}"
        return None

    def _system(self, message: Json) -> str | None:
        subtype = message["subtype"]
        if "permissionMode" in message:
            self._own_files.planning = message["permissionMode"] == "plan"
        if subtype == "task_notification":
            self._own_files.note_output(message.get("output_file"))
        elif subtype == "init":
            self._note_version(message)  # Older versions do not give it in the handshake.
            self._check_version(self._version)
            self._turns.began()
            self._follow_conversation(message["session_id"])
        elif subtype == "background_tasks_changed":
            self._background.changed(message)
        elif subtype == "session_state_changed":
            if message["state"] == "idle":
                self._turns.went_idle()
            self._background.state_changed(message["state"])
        elif notice := content.notice(message):
            self._report(notice)
            if message.get("error_status") == 401 and message["attempt"] >= _LOGIN_RETRIES_MAX:
                self._give_up(endings.login_refused("the API keeps answering 401"))
                self._request("interrupt", cancel_queued=True)
        elif subtype not in _UNNEEDED_SYSTEM:
            return f"system/{subtype}"
        return None

    def _note_version(self, message: Json) -> None:
        self._version = self._version or fields.text(message.get("claude_code_version"))
        self._approvals.version = self._version

    def _follow_conversation(self, native_id: str) -> None:
        if native_id != self._native_id:
            lost = self.launch.resume_id == self._native_id and not self._cleared
            self._report(ConversationChanged(native_id=native_id, context_lost=lost))
            self._native_id, self._cleared = native_id, False

    def _response(self, response: Json) -> None:
        request_id = str(response["request_id"])
        error = None if response["subtype"] == "success" else one_line(str(response.get("error")))
        if request_id.startswith(_PROBE):
            self._askers.release(request_id.removeprefix(_PROBE))
        elif request_id in self._unconfirmed:
            self._confirm(request_id, fields.mapping(response.get("response")), error)
        elif error:
            text = f"Claude Code refused {request_id.rpartition('-')[0]}: {error}"
            self._report(Notice(code="agent_refused", text=text, level="warning"))

    def _confirm(self, request_id: str, answer: Json, error: str | None) -> None:
        self._unconfirmed.remove(request_id)
        self._note_version(answer)
        if request_id.startswith("mcp_set_servers"):
            if error := error or fields.text(fields.mapping(answer.get("errors")).get(mcp.SERVER)):
                reason = f"Claude Code cannot use Nucleic's approve tool: {one_line(error)}"
                self._give_up(Unusable(reason, 'start a session with approvals = "stdio"'))
        elif error:
            what = "to start" if request_id == _HANDSHAKE else "the settings that make it ask"
            self._give_up(Unusable(f"Claude Code refused {what}: {error}", self.install_fix))
        if not (self._unconfirmed or self._given_up):
            self._ready = True
            model = self.launch.model
            self._report(AgentReady(native_id=self._native_id, version=self._version, model=model))

    def _assistant(self, message: Json) -> None:
        body, nested = message["message"], content.subagent_of(message) is not None
        if not message.get("is_api_error_message"):
            self._report_if_any(self._meter.call_began(body, nested))
            for block in body["content"]:
                said = content.said(message, block, self.launch.cwd)
                self._report_if_any(said)
                if isinstance(said, ToolStarted):
                    self._askers.tool_started(said.tool_id, said.subagent)
        elif nested:
            self._report_api_error(message)
        else:
            self._api_error = message  # The result will say whether the error ended the turn.

    def _report_api_error(self, message: Json) -> None:
        text = content.text_of(fields.mapping(message["message"]).get("content"))
        self._report(Notice(code="api_error", text=text, level="warning"))

    def _tool_results(self, message: Json) -> None:
        denied = self._approvals.denied_tools
        for block in fields.items(message["message"]["content"]):
            if block["type"] == "tool_result":
                finished = content.tool_finished(message, block, denied)
                self._report(finished)
                self._own_files.note_result(message, finished.output)

    def _rate_limit(self, info: Json) -> None:
        self._rejection = info if endings.is_rejection(info) else {}
        if info["status"] == "allowed_warning":
            text = "This account is close to its Claude usage limit."
            self._report(Notice(code="near_usage_limit", text=text, level="warning"))

    def _result(self, result: Json) -> None:
        if not self._ready:
            self._failed_to_start(endings.reason(result))
            return
        api_error, self._api_error = self._api_error, {}
        rejection, self._rejection = self._rejection, {}
        if api_error and not result.get("is_error"):
            self._report_api_error(api_error)
        self._report_if_any(self._meter.settle(result))
        self._turns.result(result, endings.ending(result, api_error, rejection))

    def _failed_to_start(self, reason: str) -> None:
        if self.launch.resume_id and not self._given_up:
            self._given_up = True
            self._report(ResumeRefused(reason))
        else:  # Claude is about to exit, and a restart may help.
            self._report(Notice(code="agent_error", text=reason, level="error"))

    def _give_up(self, unusable: Unusable) -> None:
        if not self._given_up:
            self._given_up = True
            self._turns.finish(unusable)

    def _report_if_any(self, report: Report | None) -> None:
        if report is not None:
            self._report(report)
