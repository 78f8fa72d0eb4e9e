"""Works out how a project is set up and tested from the text of its files. It runs nothing."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Files = Mapping[str, str]  # The text of one folder's files, by name.

_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")  # In the order that make looks for them.
# `install` is left out, as by convention it installs the project for the whole machine.
_MAKE_SETUP_TARGETS = ("setup", "bootstrap", "deps")
_MAKE_RULE = re.compile(r"^([^\s:=#][^:=#\n]*?)[ \t]*::?(?![:=])([^\n#;]*)", re.M)
_ONLY_PRINTS = re.compile(r"""\s*(echo\b("[^"]*"|'[^']*'|[^&;|])*|exit\s+\d+|true|:)?\s*""")

READ = ("package.json", "pyproject.toml", "Cargo.toml", *_MAKEFILES)
# Of these files it only matters whether they are there.
NOTICED = (*_NODE_LOCKS, ".yarnrc.yml", "uv.lock", "uv.toml", "Cargo.lock", "go.mod")


@dataclass(frozen=True)
class Step:
    purpose: Literal["setup", "check"]
    command: str | None  # None if the step was left out, in which case `reason` says why.
    reason: str


def _node(files: Files) -> Iterator[Step]:
    if "package.json" not in files:
        return
    try:
        package = _table(json.loads(files["package.json"]))
    except (RecursionError, ValueError):
        yield Step("setup", None, "package.json is not valid JSON")
        return
    named, _, version = str(package.get("packageManager")).partition("@")
    locks = {tool: name for name, tool in reversed(_NODE_LOCKS.items()) if name in files}
    tools = list(dict.fromkeys(_NODE_LOCKS.values()))
    tool = named if named in tools else next((each for each in tools if each in locks), "npm")
    is_new_yarn = ".yarnrc.yml" in files or (named == "yarn" and not version.startswith("1."))
    if tool in locks:
        command = {
            "npm": "npm ci",
            "pnpm": "pnpm install --frozen-lockfile",
            "yarn": f"yarn install --{'immutable' if is_new_yarn else 'frozen-lockfile'}",
        }[tool]
        yield Step("setup", command, f"there is a {locks[tool]}")
    else:
        # A lock file that set-up wrote would count as the agent's work.
        command = {
            "npm": "npm install --no-package-lock",
            "pnpm": "pnpm install --no-lockfile",
            "yarn": "yarn install" if is_new_yarn else "yarn install --no-lockfile",
        }[tool]
        yield Step("setup", command, "there is a package.json, and git keeps no lock file for it")
    yield _node_check(tool, _table(package.get("scripts")).get("test"))


def _node_check(tool: str, script: object) -> Step:
    if not isinstance(script, str):
        return Step("check", None, "package.json has no test script")
    if all(map(_ONLY_PRINTS.fullmatch, re.split(r"&&|;", script))):
        return Step("check", None, "the test script in package.json is only a placeholder")
    if re.search(r"--watch(All)?(\s|$)", script):
        return Step("check", None, "the test script in package.json watches, so it never ends")
    return Step("check", f"{tool} test", "package.json has a test script")


def _uv(files: Files) -> Iterator[Step]:
    if "pyproject.toml" not in files:
        return
    if (project := _toml(files["pyproject.toml"])) is None:
        yield Step("setup", None, "pyproject.toml is not valid TOML")
        return
    settings = _table(project.get("tool"))
    if not ("uv.lock" in files or "uv.toml" in files or "uv" in settings):
        yield Step("setup", None, "pyproject.toml has no uv.lock beside it, so uv may not apply")
        return
    flags = _flags_for_pytest(project)
    if "uv.lock" in files:
        yield Step("setup", f"uv sync --locked{flags or ''}", "there is a uv.lock")
    else:
        yield Step("setup", f"uv sync{flags or ''}", "the project has settings for uv")
    if flags is not None:
        yield Step("check", f"uv run{flags} pytest", "pyproject.toml depends on pytest")
    elif "pytest" in settings:
        yield Step("check", "uv run pytest", "pyproject.toml has settings for pytest")
    else:
        yield Step("check", None, "pyproject.toml does not mention pytest")


def _flags_for_pytest(project: Mapping[str, Any]) -> str | None:
    """Returns the flags that uv needs to install pytest, or None if nothing depends on it."""
    about, groups = _table(project.get("project")), _table(project.get("dependency-groups"))
    older_group = _table(_table(project.get("tool")).get("uv")).get("dev-dependencies")
    extras = _table(about.get("optional-dependencies"))
    choices = [("", each) for each in (about.get("dependencies"), groups.get("dev"), older_group)]
    choices += [(f" --group {shlex.quote(name)}", each) for name, each in groups.items()]
    choices += [(f" --extra {shlex.quote(name)}", each) for name, each in extras.items()]
    for flags, needs in choices:
        if isinstance(needs, list) and any(re.match(r"pytest\b", str(each)) for each in needs):
            return flags
    return None


def _cargo(files: Files) -> Iterator[Step]:
    if "Cargo.toml" not in files:
        return
    if (manifest := _toml(files["Cargo.toml"])) is None:
        yield Step("setup", None, "Cargo.toml is not valid TOML")
        return
    reason = "there is a Cargo.toml"
    yield Step("setup", "cargo fetch" + " --locked" * ("Cargo.lock" in files), reason)
    yield Step("check", "cargo test" + " --workspace" * ("workspace" in manifest), reason)


def _go(files: Files) -> Iterator[Step]:
    if "go.mod" in files:
        yield Step("setup", "go mod download", "there is a go.mod")
        yield Step("check", "go test ./...", "there is a go.mod")


def _make(files: Files) -> Iterator[Step]:
    if (name := makefile_in(files)) is None:
        return
    rules: dict[str, list[str]] = {}
    for targets, prerequisites in _MAKE_RULE.findall(files[name]):
        for target in targets.split():
            rules.setdefault(target, []).extend(prerequisites.split())
    if target := next((each for each in _MAKE_SETUP_TARGETS if each in rules), ""):
        yield Step("setup", f"make {target}", f"{name} has a {target} target")
    checks = [each for each in ("check", "test") if each in rules]
    for target in checks:
        if not any(target in rules[other] for other in checks if other != target):
            yield Step("check", f"make {target}", f"{name} has a {target} target")
    if not checks:
        yield Step("check", None, f"{name} has no test or check target")


def makefile_in(files: Files) -> str | None:
    return next((name for name in _MAKEFILES if name in files), None)


def _toml(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except (RecursionError, ValueError):
        return None


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


# Make comes last, as its targets often need what the others install.
TOOLCHAINS: dict[str, Callable[[Files], Iterator[Step]]] = {
    "node": _node,
    "uv": _uv,
    "cargo": _cargo,
    "go": _go,
    "make": _make,
}
