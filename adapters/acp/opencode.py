"""The adapter for opencode. It rarely asks by itself, so the plugin `opencode_gate.js` does."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from nucleic.adapters import fields
from nucleic.adapters.acp import actions, opencode_sandbox
from nucleic.adapters.acp.adapter import AcpAdapter
from nucleic.adapters.acp.permissions import option
from nucleic.adapters.acp.spending import amount, count
from nucleic.adapters.arguments import without
from nucleic.adapters.base import Launch, Part, Unusable
from nucleic.adapters.jsonrpc import RequestId
from nucleic.adapters.needs import Needs, UserSetUp, loose_json
from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.core.text.display import one_line
from nucleic.core.transcript.calls import Action, Capabilities
from nucleic.core.transcript.events import Request, Usage

_GATE = Path(__file__).with_name("opencode_gate.js")
_CONFIG = "OPENCODE_CONFIG_CONTENT"
_PATCHED = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to):([^\n]*)")


class OpencodeAdapter(AcpAdapter):
    programs = ("opencode", "opencode-ai")
    capabilities = Capabilities(deny_message=True, plan_mode=True, cost=True, resume=True)
    reports_cost = "each_call"
    reports_tokens = "each_call"
    login_fix = "opencode auth login"
    install_fix = "npm install -g opencode-ai"
    lowest_version = "1.18.33"
    account_variables = ("XDG_DATA_HOME", "OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY")
    ungated = (
        "Its plugins, MCP servers, formatters and language servers run unasked, a project's too.",
        "A shell command inside one of its slash commands runs unasked.",
    )
    must_ask = AcpAdapter.must_ask | {"bash", "write", "apply_patch"}

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._is_gated = False
        self._let_through: set[str | None] = set()

    def argv(self) -> list[str]:
        given = super().argv()
        return given if "acp" in given else [*self.launch.program, "acp", *self.launch.args]

    def terminal_argv(self) -> list[str]:
        launch = self.launch
        return [
            *without(super().argv(), ("acp",), ("--cwd",)),
            f"--session={launch.resume_id}",
            *([f"--model={launch.model}"] if launch.model else []),
            *(["--agent=plan"] if launch.plan else []),
        ]

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        config = _inline_config(inherited.get(_CONFIG) or "{}")
        # The plugin goes last, so that it sees each call as the other plugins leave it.
        config["plugin"] = [*config.get("plugin", []), _GATE.as_uri()]
        return {**inherited, _CONFIG: json.dumps(config), "NUCLEIC_OPENCODE_PID": ""}

    def needs(self, user: UserSetUp) -> Needs:
        return opencode_sandbox.needs(self.launch, user) | Needs(read=[str(_GATE)])

    def _vet(self, agent_name: str) -> Unusable | None:
        if self._is_gated:
            return None
        return Unusable(
            "opencode did not load Nucleic's plugin, so it would act without asking.",
            "leave out --pure and OPENCODE_PURE, or install the version in docs/agents/acp.md",
        )

    def _action(self, call: Json) -> Action:
        given, cwd = fields.mapping(call.get("rawInput")), self.launch.cwd
        match call.get("name"):
            case "bash":
                return actions.shell(given, cwd)
            case "read":
                return Action(verb="read", paths=(posixpath.join(cwd, given["filePath"]),))
            case "glob" | "grep" as tool:
                folder = posixpath.join(cwd, given.get("path") or "")
                pattern = given.get("pattern" if tool == "glob" else "include")
                # A pattern can be absolute, or climb out of the folder.
                matched = (posixpath.join(folder, pattern),) if pattern else ()
                return Action(verb="read", paths=(folder, *matched))
            case "write" | "edit" as tool:
                path = posixpath.join(cwd, given["filePath"])
                new = given["content" if tool == "write" else "newString"]
                old = "" if tool == "write" else given["oldString"]
                return Action(verb="edit", paths=(path,), diff=actions.diff(path, old, new))
            case "apply_patch":
                patch = fields.string(given["patchText"])
                paths = tuple(posixpath.join(cwd, path.strip()) for path in _PATCHED.findall(patch))
                return Action(verb="edit" if paths else "other", paths=paths, diff=patch)
            case "webfetch":
                return Action(verb="fetch", url=fields.string(given["url"]))
            case "websearch":
                return Action(verb="fetch")
            case "task" | "skill":
                return Action(verb="internal")
        return Action()

    def _describe(self, call: Json) -> Request:
        request = super()._describe(call)
        paths = " ".join(request.action.paths)  # opencode gives a title only after a call has run.
        return request.model_copy(update={"summary": one_line(paths)}) if paths else request

    def _requested(self, request_id: RequestId, params: Json) -> str | None:
        call = fields.mapping(params.get("toolCall"))
        tool_id = str(call.get("toolCallId"))
        if str(request_id).startswith("gate-"):
            self._let_through.discard(tool_id)  # Some models use an id again.
        elif tool_id in self._let_through and self._turn and not self._turn.is_cancelled:
            # opencode's own settings ask once more about a call that has been allowed.
            self._permissions.answer(request_id, option(params, "allow_once"))
            return None
        return super()._requested(request_id, params)

    def _allowed(self, request: Request) -> None:
        self._let_through.add(request.tool_id)

    def _prompt(self, text: str, nonce: str, parts: Sequence[Part]) -> None:
        self._let_through.clear()
        super()._prompt(text, nonce, parts)

    def _notified(self, method: str, params: Json) -> str | None:
        if method == "_nucleic/gated":
            self._is_gated = True
        elif method == "_nucleic/spent":
            self._report(_spent(params))
        return super()._notified(method, params)

    def _updated(self, kind: str, update: Json) -> str | None:
        return None if kind == "usage_update" else super()._updated(kind, update)

    def _count_tokens(self, usage: Json) -> None:
        """Does nothing, because the plugin has reported each model call already."""


def _spent(step: Json) -> Usage:
    tokens, cache = step["tokens"], step["tokens"]["cache"]
    return Usage(
        tokens_in=count(tokens["input"]) + count(cache["read"]) + count(cache["write"]),
        tokens_out=count(tokens["output"]) + count(tokens["reasoning"]),
        cost_usd=amount(step["cost"]),
    )


def _inline_config(text: str) -> Json:
    """Parses opencode's inline config, which may have comments and trailing commas."""
    config = loose_json(text)
    if config is None or not isinstance(config.get("plugin", []), list):
        raise NucleicError(
            "bad_environment",
            f"{_CONFIG} is not a JSON object that Nucleic can add its plugin to.",
            "correct it, or move it to a file and name that in OPENCODE_CONFIG",
        )
    return config
