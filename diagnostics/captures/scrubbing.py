"""Takes all content out of a capture's rows. What no rule here names is replaced."""

import re
from collections.abc import Collection
from typing import Any

from nucleic.core.model import Json
from nucleic.diagnostics.captures.vocabulary import FREE_FORM, PROSE, Vocabulary

# The stand-in agents know these two forms, and bind them to real paths and ids in a replay.
_ROOT = "/fixture"
_UUID_FORM = "00000000-0000-4000-8000-{:012d}"

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ID_KEY = re.compile(r"(?:^id|_id|Id|uuid|^key|^nonce)s?$")
_COUNTED_ID = re.compile(r"(?:probe:)?([a-z_]+)-[0-9]{1,6}")  # An adapter's own, as `request-1`.
_VERSION_KEYS = ("version", "claude_code_version", "cliVersion", "userAgent")
_VERSION = re.compile(r"(?:nucleic/)?[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}\b")
_TAG_KEYS = ("type", "subtype", "method", "sessionUpdate")
_SAFE_TAG = re.compile(r"[A-Za-z_][A-Za-z_./]{0,63}")
_MEASURED_KEY = re.compile(r"(?:_ms|Ms|_seconds|(?<!resets)(?:At|_at)|_time|^pid)$")
_EXIT_KEYS = ("exit", "exitCode", "exit_code")
# Fixed wording that an adapter acts on. It stays in front of the placeholder.
_MARKS = re.compile(
    r"^(?:Exit code [0-9]{1,3}\b|Missing environment variable|exit_plan_mode"
    r"|\[current working directory )|API key not valid|(?i:(?:invalid|incorrect) api key)"
    r"|will use the bundled bubblewrap"
)
_MODE_UPDATE = "[MODE_UPDATE] "


class Scrubber:
    """Scrubs one capture. Equal strings get equal placeholders, so references still hold."""

    def __init__(self, vocabulary: Vocabulary, unknown_shapes: Collection[str] = ()) -> None:
        self._words = vocabulary
        self._unknown_shapes = unknown_shapes
        self._placeholders: dict[str, str] = {}
        self._roots: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def scrub(self, rows: list[Json]) -> list[Json]:
        """Returns the scrubbed rows, less those sent to the agent, which the adapter can redo."""
        header = {"launch": self._launch(rows[0]["launch"])}
        return [header, *filter(None, map(self._row, rows[1:]))]

    def _row(self, row: Json) -> Json | None:
        match row:
            case {"out": message}:
                return {"out": self._value(message, "text")}
            case {"exit": int(code)}:
                return {"exit": code}
            case {"call": "start" | "interrupt" as name}:
                return {"call": name}
            case {"call": "prompt" | "steer" as name, "text": text, "nonce": nonce}:
                return {"call": name, "text": self._prompt(text), "nonce": self._other(nonce, "id")}
            case {"call": "decide", "key": key, "decision": dict(decision)}:
                names = ("allow", "input", "answers", "message", "hint", "stop")
                stated = {n: self._value(decision[n], n) for n in names if n in decision}
                return {"call": "decide", "key": self._value(key, "key"), "decision": stated}
            case {"call": "called", "number": int(number), "body": body}:
                return {"call": "called", "number": number, "body": self._value(body, "text")}
        return None

    def _launch(self, launch: Json) -> Json:
        roots = {launch["repo"]: f"{_ROOT}/repo", launch["cwd"]: f"{_ROOT}/worktree"}
        self._roots = {root: roots[root] for root in sorted(filter(None, roots), key=len)[::-1]}
        endpoint = {"url": "http://127.0.0.1:1/mcp", "token": "[left out]"}
        plain = ("cwd", "new_id", "resume_id", "model", "plan", "repo", "writable", "usage_cursor")
        return {
            "program": [f"{_ROOT}/bin/agent"],
            **{name: self._value(launch[name], name) for name in plain},
            "args": [self._argument(argument) for argument in launch["args"]],
            "ask_all": bool(launch.get("ask_all", True)),
            "endpoint": endpoint if launch.get("endpoint") else None,
        }

    def _argument(self, argument: str) -> str:
        """Scrubs a command-line argument. A flag stays a flag, or the adapter would refuse it."""
        parts = [self._text(part.strip("\"'"), "args") for part in argument.split("=", 2)]
        if argument.startswith("-") and not parts[0].startswith("-"):
            parts[0] = "--" + parts[0].replace(" ", "-")
        return "=".join(parts)

    def _prompt(self, text: str) -> str:
        command, space, rest = text.partition(" ")
        if command.startswith("/") and command in self._words.values:
            return command + space + self._other(rest, "text")
        return self._other(text, "text")

    def _value(self, value: Any, key: str, is_free: bool = False) -> Any:
        if isinstance(value, dict):
            is_free = is_free or key in FREE_FORM
            return {
                self._key(name): self._value(member, name, is_free)
                for name, member in value.items()
            }
        if isinstance(value, list):
            return [self._value(item, key, is_free or key in FREE_FORM) for item in value]
        if isinstance(value, str):
            is_content = (is_free and key != "type") or key in FREE_FORM
            is_content = is_content or (is_free and value not in self._words.values)
            is_content = is_content or key not in self._words.keys
            return self._other(value, key) if is_content else self._text(value, key)
        if value is None or isinstance(value, bool):
            return value
        is_protocol = key in self._words.keys and key not in PROSE and not _MEASURED_KEY.search(key)
        return value if is_protocol and (not is_free or key in _EXIT_KEYS) else 0

    def _key(self, name: str) -> str:
        return name if name in self._words.keys else self._other(name, "", "key_{}")

    def _text(self, text: str, key: str) -> str:
        if key in PROSE:
            mode = text.removeprefix(_MODE_UPDATE)
            return text if mode != text and mode in self._words.values else self._other(text, key)
        if key in _VERSION_KEYS and (version := _VERSION.match(text)):
            return version[0]
        if _UUID.fullmatch(text) or not self._is_protocol(text, key):
            is_extension = key == "method" and text.startswith("_")
            return self._other(text, key, "_method_{}" if is_extension else "text {}")
        return text

    def _is_protocol(self, text: str, key: str) -> bool:
        words = self._words.values
        if _ID_KEY.search(key) and (counted := _COUNTED_ID.fullmatch(text)):
            return counted[1] in words or f"{counted[1]}-" in words
        if key in _TAG_KEYS and _SAFE_TAG.fullmatch(text) and text not in words:
            return any(f"/{shape}".endswith(f"/{text}") for shape in self._unknown_shapes)
        return text in words

    def _other(self, text: str, key: str, form: str = "text {}") -> str:
        if not text.strip():
            return text and " "
        if text not in self._placeholders:
            self._placeholders[text] = self._placeholder(text, key, form)
        return self._placeholders[text]

    def _placeholder(self, text: str, key: str, form: str) -> str:
        number = len(self._placeholders) + 1
        if _UUID.fullmatch(text):
            return _UUID_FORM.format(number)
        if text.startswith("/") and key not in PROSE and "\n" not in text:
            return self._path(text)
        placeholder = ("id_{}" if _ID_KEY.search(key) else form).format(number)
        mark = _MARKS.search(text)
        return f"{mark[0]} {placeholder}" if mark else placeholder

    def _path(self, path: str) -> str:
        root = next((root for root in self._roots if f"{path}/".startswith(f"{root}/")), "")
        names = [self._name(name) for name in path.removeprefix(root).split("/") if name]
        return "/".join([self._roots.get(root, f"{_ROOT}/elsewhere"), *names])

    def _name(self, name: str) -> str:
        if name in (".", ".."):
            return name
        return self._names.setdefault(name, f"name{len(self._names) + 1}")
