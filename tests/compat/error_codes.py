"""Every error code, with the exit codes that go with it, read from the source."""

import ast
import re
import tomllib
from collections import defaultdict
from pathlib import Path

from nucleic.core.errors import Exit

ROOT = Path(__file__).resolve().parents[2]
# What takes a code as its first argument, and its exit code where it is given none.
_MAKERS = {"NucleicError": Exit.ERROR, "Refusal": Exit.REFUSED, "_refusal": Exit.REFUSED}


def error_codes():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    folders = project["tool"]["setuptools"]["package-dir"].values()
    sources = (file.read_bytes() for folder in folders for file in (ROOT / folder).rglob("*.py"))
    trees = [ast.parse(text) for text in sources if re.search(rb"NucleicError|Refusal", text)]
    constants = {
        ast.unparse(node.targets[0]): node.value.value
        for tree in trees
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
    }
    found = defaultdict(set)
    for call, default in (each for tree in trees for each in _calls(tree)):
        given = (n for argument in (*call.args[3:], *call.keywords) for n in ast.walk(argument))
        exits = {Exit[n.attr] for n in given if isinstance(n, ast.Attribute) and _is_exit(n)}
        for code in _codes(call.args[0], constants):
            found[code] |= set(map(int, exits or {default}))
    return {code: {"exit_codes": sorted(found[code])} for code in sorted(found)}


def _calls(tree):
    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef))
    others = {each.name for each in functions if "code" not in [a.arg for a in each.args.args]}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and (name := getattr(node.func, "id", None)) in _MAKERS:
            if name not in others:  # A helper of the same name, which takes no code.
                yield node, _MAKERS[name]
        elif isinstance(node, ast.ClassDef) and "NucleicError" in map(ast.unparse, node.bases):
            calls = (inner for inner in ast.walk(node) if isinstance(inner, ast.Call))
            yield from ((c, Exit.ERROR) for c in calls if ast.unparse(c.func) == "super().__init__")


def _is_exit(node):
    return getattr(node.value, "id", None) == "Exit"


def _codes(node, constants):
    """None for a code that is only passed on."""
    match node:
        case ast.Constant(value=code):
            return [code]
        case ast.IfExp(body=one, orelse=other):
            return _codes(one, constants) + _codes(other, constants)
        case ast.Name(id=name) if name in constants:
            return [constants[name]]
        case ast.JoinedStr():
            raise ValueError(f"Spell out the error code {ast.unparse(node)}, so that it is listed.")
    return []
