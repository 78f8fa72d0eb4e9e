"""Tells a change that would break a program, or a stored file, from an addition.

A schema is taken apart into facts, each a path and a value. The members of a list or an `anyOf` are
facts of their own, so order never counts, and one more of them is one more fact.
"""

import json
import operator

# What a user gives may be loosened. What a user gets may gain fields and names, but not types.
_GIVEN = ("commands", "config", "repo-config", "rules", "stored", "events")
_GOT = ("results", "events", "errors")
_DEMANDS = ("required", "needed")
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_LIMITS = (*_LOWER, *_UPPER, "pattern", "enum", "choices")
_EXISTS = "{}"


def facts(node, path=()):
    if isinstance(node, list):
        return {fact for member in node for fact in facts(member, path)}
    if not isinstance(node, dict):
        return {(path, json.dumps(node))}
    inner = (facts(v, path if key == "anyOf" else (*path, key)) for key, v in node.items())
    return {(path, _EXISTS)}.union(*inner)


def breaks(name, old, new):
    """A line for each way in which the schema `new` breaks what `old` promised."""
    before, after = facts(old), facts(new)
    paths_before = {path for path, _ in before}
    gone = {path for path, value in before - after if value == _EXISTS}
    found = []
    for path, value in before - after:
        is_part_of_more = any(path[:length] in gone for length in range(len(path)))
        if not is_part_of_more and not (_is_given(name, path) and _is_looser(path, value, after)):
            found.append(_line(name, path, "is gone" if value == _EXISTS else f"lost {value}"))
    for path, value in after - before:
        if value == _EXISTS or not _has_old_owner(path, paths_before):
            continue
        is_stricter = path[-1] in _DEMANDS or (path[-1] in _LIMITS and path not in paths_before)
        is_new_type = path[-1] in ("type", "exit_codes") and not value.startswith("\"'")
        if (is_stricter and _is_given(name, path)) or (is_new_type and _is_got(name, path)):
            found.append(_line(name, path, f"gained {value}"))
    return sorted(found)


def _has_old_owner(path, paths_before):
    """A parameter that must be given binds the callers of its function, even if it is new."""
    is_parameter = path[-1] == "needed"
    return (path[:-3] if is_parameter else path[:-1]) in paths_before


def _is_given(name, path):
    return name in _GIVEN or "parameters" in path


def _is_got(name, path):
    return name in _GOT or "returns" in path or "attributes" in path


def _is_looser(path, value, after):
    if value == _EXISTS:
        return False
    now = [json.loads(new) for at, new in after if at == path]
    if path[-1] in _DEMANDS or (path[-1] in _LIMITS and not now):
        return True
    allows = operator.le if path[-1] in _LOWER else operator.ge
    return path[-1] in (*_LOWER, *_UPPER) and allows(now[0], json.loads(value))


def _line(name, path, what):
    return f"{name}: {'/'.join(path)} {what}"
