"""The adapter for Gemini CLI.

It adds a policy file that makes Gemini ask, and interprets requests that carry no input.
"""

import posixpath
import re
from pathlib import Path

from nucleic.adapters import fields
from nucleic.adapters.acp import actions, gemini_sandbox
from nucleic.adapters.acp.adapter import AcpAdapter
from nucleic.adapters.acp.spending import count
from nucleic.adapters.arguments import without
from nucleic.adapters.base import Launch
from nucleic.adapters.needs import Needs, UserSetUp
from nucleic.core.model import Json
from nucleic.core.transcript.calls import Action, Capabilities
from nucleic.core.transcript.events import Request, Usage

_POLICY = Path(__file__).with_name("gemini_policy.toml")
_USER_POLICIES = "~/.gemini/policies"  # Gemini expands this, and respects GEMINI_CLI_HOME.
# The model writes both the folder and the description, so text with a further bracket does not
# match: the end of the folder would be ambiguous.
_IN_FOLDER = re.compile(r"\[in ([^\]]+)\](?: \([^\]]*\))?(?: \[background\])?")
_PLAN_FILE = re.compile(r"/.*/\.gemini/tmp/[\w-]+/([\w-]+)/plans/[\w-]+\.md")
_MODE_UPDATE = re.compile(r"\[MODE_UPDATE\] \w+")
_PROTOCOL = ("--acp", "--experimental-acp")


class GeminiAdapter(AcpAdapter):
    programs = ("gemini", "gemini-cli")
    capabilities = Capabilities(plan_mode=True, resume=True)
    reports_cost = "never"
    reports_tokens = "turn_end"
    login_fix = "run gemini and sign in, or export GEMINI_API_KEY"
    install_fix = "npm install -g @google/gemini-cli"
    lowest_version = "0.72.0"
    account_variables = ("GEMINI_CLI_HOME", "GEMINI_API_KEY", "GOOGLE_API_KEY")
    ungated = (
        "It reads and searches its workspace unasked.",
        "What an allow rule in ~/.gemini/policies matches runs unasked.",
        "On a machine with system policies it ignores Nucleic's, so its own settings decide.",
        "Its hooks and MCP servers start unasked.",
    )

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._plan_file: tuple[str, str] | None = None  # Its path, and what was last written.

    def argv(self) -> list[str]:
        # The user's policies are raised to the same tier, or ours would outrank their denials.
        policies = ["--admin-policy", _USER_POLICIES, "--admin-policy", str(_POLICY)]
        given = super().argv()
        return [*given, *([] if "--acp" in given else ["--acp"]), *policies]

    def terminal_argv(self) -> list[str]:
        launch = self.launch
        model = [f"--model={launch.model}"] if launch.model else []
        mode = ["--approval-mode=plan"] if launch.plan else []
        # Gemini takes a repeated flag for a list, and refuses --yolo beside a mode.
        replaced = (*(("-m", "--model") if model else ()), *(("--approval-mode",) if mode else ()))
        dropped = (*_PROTOCOL, *(("-y", "--yolo") if mode else ()))
        own = without(launch.args, dropped, replaced)
        program = without(launch.program, _PROTOCOL, replaced)  # A -y here may be npx's.
        return [*program, *own, f"--resume={launch.resume_id}", *model, *mode]

    def needs(self, user: UserSetUp) -> Needs:
        return gemini_sandbox.needs(self.launch, user) | Needs(read=[str(_POLICY)])

    def _vet(self, agent_name: str) -> None:
        if self.launch.tool_servers and "--skip-trust" not in self.argv():
            text = "Gemini can delegate only in a folder that it trusts, or with --skip-trust."
            self._link.warn("mcp_failed", text)

    def _action(self, call: Json) -> Action:
        if self._is_planning and self._plan_change(call):
            return Action(verb="internal")
        if call.get("kind") != "execute" or call.get("rawInput"):
            return super()._action(call)
        # The shell tool's title is its command. Only that tool gives a folder in these words.
        [details] = actions.texts_in(call)
        if details.startswith("[current working directory "):
            cwd = self.launch.cwd
        elif found := _IN_FOLDER.fullmatch(details):
            cwd = posixpath.normpath(posixpath.join(self.launch.cwd, found[1]))
        else:
            return Action()
        return Action(verb="shell", command=fields.string(call["title"]), cwd=cwd)

    def _plan_change(self, call: Json) -> tuple[str, str] | None:
        """Returns the path and new text, if the call writes only this conversation's plan file."""
        match call.get("kind"), fields.objects(call.get("content")):
            case "edit", [{"type": "diff", "path": str(path), "newText": str(text)}]:
                found = _PLAN_FILE.fullmatch(path)
                return (path, text) if found and found[1] == self._link.session_id else None
        return None

    def _describe(self, call: Json) -> Request:
        """Adds the plan's text to the request to leave plan mode, which names only its file."""
        request = super()._describe(call)
        if request.plan and self._plan_file and request.plan.endswith(self._plan_file[0]):
            return request.model_copy(update={"plan": self._plan_file[1]})
        return request

    def _tool_name(self, call: Json) -> str:
        if mcp := fields.mapping(
            fields.mapping(fields.mapping(call.get("_meta")).get("gemini-cli")).get("mcp")
        ):
            call = call | {"name": f"mcp__{mcp.get('server_name')}__{mcp.get('tool_name')}"}
        return super()._tool_name(call)

    def _is_plan(self, call: Json) -> bool:
        is_exit = str(call.get("toolCallId")).startswith("exit_plan_mode")
        return is_exit and call.get("kind") == "other"

    def _count_tokens(self, usage: Json) -> None:
        """Reports the turn's tokens.

        Gemini gives no totals, and its input includes cached tokens.
        """
        if read := count(usage.get("inputTokens")):
            written = count(usage.get("outputTokens")) + count(usage.get("thoughtTokens"))
            self._report(Usage(tokens_in=read, tokens_out=written))

    def _updated(self, kind: str, update: Json) -> str | None:
        if _MODE_UPDATE.fullmatch(str(fields.mapping(update.get("content")).get("text"))):
            return None
        if update.get("status") == "completed":
            self._plan_file = self._plan_change(update) or self._plan_file
        return super()._updated(kind, update)
