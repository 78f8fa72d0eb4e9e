"""The ACP handshake: opens or resumes a session, then sets the requested model and mode."""

import re
from collections.abc import Callable

from nucleic.adapters import fields
from nucleic.adapters.acp import settings
from nucleic.adapters.acp.link import Failure, Link
from nucleic.adapters.base import Launch, ResumeRefused, Unusable
from nucleic.core.model import Json
from nucleic.core.transcript.events import AgentReady
from nucleic.core.version import VERSION

PROTOCOL_VERSION = 1

# Nucleic offers no file or terminal capability: the agent uses its own, and asks first.
INITIALIZE = {
    "protocolVersion": PROTOCOL_VERSION,
    "clientCapabilities": {},
    "clientInfo": {"name": "nucleic", "version": VERSION},
}
_AUTH_REQUIRED, _UNAUTHORIZED = -32000, 401
_BAD_KEY = re.compile(r"API key not valid|(?:invalid|incorrect) (?:x-)?api.key", re.IGNORECASE)


def login_failure(failure: Failure, fix: str) -> Unusable | None:
    if failure.code in (_AUTH_REQUIRED, _UNAUTHORIZED) or _BAD_KEY.search(failure.text):
        return Unusable(f"The agent is not logged in, or its key was refused: {failure.text}", fix)
    return None


class Handshake:
    def __init__(
        self, link: Link, launch: Launch, login_fix: str, vet: Callable[[str], Unusable | None]
    ) -> None:
        """`vet` is called with the agent's own name once its session is open, and may reject it."""
        self.is_ready = False
        self.modes: settings.Setting | None = None
        self._link = link
        self._launch = launch
        self._login_fix = login_fix
        self._vet = vet
        self.offered: Json = {}  # The agent's capabilities.
        self._agent: Json = {}
        self._model: str | None = None

    @property
    def agent_name(self) -> str:
        return fields.text(self._agent.get("name")) or ""

    def start(self) -> None:
        self._link.call("initialize", INITIALIZE, self._initialized)

    def _initialized(self, result: Json, failure: Failure | None) -> None:
        self._agent = fields.mapping(result.get("agentInfo"))
        offered = self.offered = fields.mapping(result.get("agentCapabilities"))
        place = {"cwd": self._launch.cwd, "mcpServers": self._tool_servers()}
        self._link.session_id = self._launch.resume_id or ""
        if failure:
            self._fail("The agent refused to start", failure, "check its command in config.toml")
        elif (version := result.get("protocolVersion")) != PROTOCOL_VERSION:
            reason = f"The agent speaks version {version!r:.20} of ACP, and Nucleic version 1."
            self._link.report(Unusable(reason, "install a release of it that speaks version 1"))
        elif not self._launch.resume_id:
            self._link.call("session/new", place, self._opened)
        elif isinstance(fields.mapping(offered.get("sessionCapabilities")).get("resume"), dict):
            self._link.call_session("session/resume", place, self._opened)
        elif offered.get("loadSession") is True:
            self._link.call_session("session/load", place, self._opened)
        else:
            self._link.report(ResumeRefused("the agent cannot resume a conversation"))

    def _tool_servers(self) -> list[Json]:
        given = self._launch.tool_servers
        if given and fields.mapping(self.offered.get("mcpCapabilities")).get("http") is not True:
            text = "This agent takes no MCP server over HTTP, so it cannot delegate."
            self._link.warn("mcp_failed", text)
            return []
        return [
            {
                "type": "http",
                "name": name,
                "url": endpoint.url,
                "headers": [{"name": key, "value": text} for key, text in endpoint.headers.items()],
            }
            for name, endpoint in given.items()
        ]

    def _opened(self, result: Json, failure: Failure | None) -> None:
        self._link.session_id = fields.text(result.get("sessionId")) or self._link.session_id
        if failure and self._launch.resume_id:
            refusal = ResumeRefused(failure.text)
            self._link.report(login_failure(failure, self._login_fix) or refusal)
        elif failure or not self._link.session_id:
            failure = failure or Failure("it named no session")
            self._fail("The agent opened no session", failure, "run it by itself, to see why")
        elif objection := self._vet(self.agent_name):
            self._link.report(objection)
        else:
            self.modes = settings.mode_setting(result)
            self._choose_model(settings.model_setting(result))

    def _choose_model(self, models: settings.Setting | None) -> None:
        wanted = self._launch.model
        self._model = wanted or (models.current if models else None)

        def chosen(_: Json, failure: Failure | None) -> None:
            if failure:
                some = ", ".join(models.choices[:8]) if models else ""
                fix = f"give --model one that it has{some and f', such as {some}'}"
                self._fail(f"The agent refused the model {wanted}", failure, fix)
            else:
                self._choose_mode()

        if wanted and models is None:
            fix = "leave out --model, and name the model in the agent's own flags or settings"
            self._link.report(Unusable("The agent offers no choice of model.", fix))
        elif wanted and models and wanted != models.current:
            models.choose(self._link, wanted, chosen)
        else:
            self._choose_mode()

    def _choose_mode(self) -> None:
        modes, plans = self.modes, self._launch.plan
        working = settings.working_mode(modes) if modes else None
        wanted = settings.PLAN if plans else working
        if plans and not (modes and working and settings.PLAN in modes.choices):
            self._link.report(Unusable("The agent offers no plan mode.", "run it without --plan"))
        elif modes and wanted and wanted != modes.current:
            modes.choose(self._link, wanted, self._finish)
        else:
            self._finish({}, None)

    def _finish(self, _: Json, failure: Failure | None) -> None:
        if failure:
            fix = "run it without --plan" if self._launch.plan else "start a new session"
            self._fail("The agent would not change its mode", failure, fix)
            return
        self.is_ready = True
        native_id, version = self._link.session_id, fields.text(self._agent.get("version"))
        self._link.report(AgentReady(native_id=native_id, version=version, model=self._model))

    def _fail(self, what: str, failure: Failure, fix: str) -> None:
        unusable = Unusable(f"{what}: {failure.text}", fix)
        self._link.report(login_failure(failure, self._login_fix) or unusable)
