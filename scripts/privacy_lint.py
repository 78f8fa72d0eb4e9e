"""Fails where a log call passes as public anything that is not known to be public.

Usage: privacy_lint.py [FILE...]. With no file, it checks every shipped package.
"""

import ast
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOG_MODULE = "nucleic.telemetry.log"
# Each logging function, and how many of its first arguments are not written to the log.
LOGGERS = {"log": 0, "log_into": 2, "tag_lines": 0}
PUBLIC_NAME = re.compile(
    r"_?(id|session_id|seq|pid|code|errno|returncode|kind|outcome|strategy|decision|status|"
    r"protocol|action|verbose|count|bytes|\w+_(count|ms|s|code|pid))"
)
CONTENT_NAME = re.compile(
    r"text|prompt|name|path|repo|worktree|branch|input|output|summary|message|stderr\w*|env|"
    r"reason|shape|command|argv|files|diff|patch|tool"
)
COUNTING = {"len", "int", "float", "round", "bool"}
# These sort an event's fields themselves, and have tests of their own.
SORTING = {"Private", "fields_of", "category_of"}
# Their stderr is a log too.
SERVICES = {
    "workers",
    "supervisor",
    "broker",
    "diagnostics",
    "processes",
    "store",
    "sync",
    "workflows",
}

Assigned = dict[str, list[ast.expr]]


def faults(path: Path) -> Iterator[str]:
    tree = ast.parse(path.read_bytes())
    folder = path.resolve().relative_to(ROOT).parts[0] if ROOT in path.resolve().parents else None
    if folder == "telemetry" and path.name in ("log.py", "stacks.py"):
        return
    is_service = folder is None or folder in SERVICES
    loggers = {
        alias.asname or alias.name: LOGGERS[alias.name]
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module == LOG_MODULE
        for alias in node.names
        if alias.name in LOGGERS
    }
    assigned = _assignments(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and _goes_around(node, is_service):
            yield f"{path}:{node.lineno}: log with `from {LOG_MODULE} import log`"
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
            continue
        if node.func.id == "print" and is_service:
            yield f"{path}:{node.lineno}: `print` goes around the log"
        if node.func.id in loggers:
            for value in (*node.args[loggers[node.func.id] :], *(k.value for k in node.keywords)):
                if not _is_safe(value, assigned):
                    shown = ast.unparse(value)
                    yield f"{path}:{value.lineno}: `{shown}` may be content; wrap it in Private()"


def _goes_around(node: ast.Import | ast.ImportFrom, is_service: bool) -> bool:
    parent = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
    banned = ("loguru", "traceback") if is_service else ("loguru",)
    names = [parent + alias.name for alias in node.names]
    return any(name == LOG_MODULE or name.partition(".")[0] in banned for name in names)


def _assignments(tree: ast.AST) -> Assigned:
    assigned: Assigned = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            for target in node.targets:
                if isinstance(target, ast.Name):
                    assigned.setdefault(target.id, []).append(node.value)
    return assigned


def _is_safe(node: ast.expr, assigned: Assigned) -> bool:
    match node:
        case ast.Constant() | ast.Compare():
            return True
        case ast.Call(func=ast.Name(id=function)):
            return function in COUNTING | SORTING
        case ast.Attribute(value=ast.Call(func=ast.Name(id="type")), attr="__name__"):
            return True
        case ast.Attribute(attr=name):
            return PUBLIC_NAME.fullmatch(name) is not None
        case ast.Name(id=name):
            is_renamed = any(map(_reads_content, assigned.get(name, ())))
            return PUBLIC_NAME.fullmatch(name) is not None and not is_renamed
        case ast.IfExp(body=first, orelse=second) | ast.BinOp(left=first, right=second):
            return _is_safe(first, assigned) and _is_safe(second, assigned)
        case ast.BoolOp(values=values):
            return all(_is_safe(value, assigned) for value in values)
        case _:
            return False


def _reads_content(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=function)) if function in COUNTING:
            return False
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return CONTENT_NAME.fullmatch(name) is not None
        case _:
            return any(map(_reads_content, ast.iter_child_nodes(node)))


def shipped_files() -> list[Path]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    folders = project["tool"]["setuptools"]["package-dir"].values()
    return sorted(file for folder in folders for file in (ROOT / folder).rglob("*.py"))


if __name__ == "__main__":
    files = [Path(name) for name in sys.argv[1:]] or shipped_files()
    sys.exit("\n".join(fault for file in files for fault in faults(file)) or 0)
