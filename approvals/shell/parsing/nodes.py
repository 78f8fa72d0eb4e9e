"""Helpers for the parser's tree, where it groups a script differently from the shell."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tree_sitter import Node

from nucleic.approvals.shell.parsing.syntax import text_of

CHAINS = ("list", "pipeline", "negated_command")


class Link(NamedTuple):
    """One command of an `a && b || c` list or of a pipeline."""

    operator: str  # The operator before the command. Empty for the first.
    node: Node
    redirects: tuple[Node, ...]


def links_of(chain: Node, redirects: Sequence[Node] = ()) -> list[Link]:
    """Flattens a list or a pipeline into its commands.

    The parser attaches a redirection to the whole of `a && b`, so it is moved to `b`.
    """
    links: list[Link] = []
    pending = [Link("", chain, tuple(redirects))]
    while pending:
        link = pending.pop()
        node, own = link.node, link.redirects
        body = node.child_by_field_name("body") if node.type == "redirected_statement" else None
        if body and body.type == chain.type and not has_alternative(redirects_of(node)):
            pending.append(Link(link.operator, body, (*redirects_of(node), *own)))
        elif node.type == chain.type:
            inner, operator = [], link.operator
            for child in node.children:
                if not child.is_named:
                    operator = child.type
                elif child.type != "comment":
                    inner.append(Link(operator, child, ()))
            inner[-1] = inner[-1]._replace(redirects=own)
            pending += reversed(inner)
        else:
            links.append(link)
    return links


def stands_alone(node: Node) -> bool:
    """False where the parser has grouped a list that the shell joins to what comes before it."""
    parent = node.parent
    while parent and parent.type in (*CHAINS, "redirected_statement", "heredoc_redirect"):
        if parent.start_byte != node.start_byte:
            return False
        parent = parent.parent
    return True


def starts_a_pipeline(node: Node) -> bool:
    parent = node.parent
    while parent and parent.type == "redirected_statement":
        parent = parent.parent
    return parent is not None and parent.type == "pipeline"


def redirects_of(node: Node) -> list[Node]:
    return [child for child in node.children if child.type.endswith("_redirect")]


def has_alternative(redirects: Sequence[Node]) -> bool:
    """Whether `|| command` follows a here-document, where the parser hides it from its list."""
    lines = (text_of(each).partition("\n")[0] for each in redirects)
    return any("||" in line for line in lines)


def inputs_among(redirects: Sequence[Node]) -> list[Node]:
    nested = [inner for each in redirects for inner in (each, *redirects_of(each))]
    return [each for each in nested if re.match(r"\d*<|0+>", text_of(each))]


def operator_of(redirect: Node) -> str:
    return next(child.type for child in redirect.children if not child.is_named)


def targets_of(redirect: Node) -> list[Node]:
    return [child for child in redirect.named_children if child.type != "file_descriptor"]


def arguments_in(redirect: Node) -> list[Node]:
    """Returns the command's arguments that the parser attached to the redirection before them."""
    if redirect.type == "heredoc_redirect":
        found = [argument for child in redirects_of(redirect) for argument in arguments_in(child)]
        return redirect.children_by_field_name("argument") + found
    closes = any(child.type in (">&-", "<&-") for child in redirect.children)
    return targets_of(redirect)[not closes :]


def words_of(node: Node) -> tuple[str, ...]:
    return tuple(text_of(child) for child in node.children)


def line_variable(loop: Node) -> str | None:
    """The variable of a loop of the form `while read -r NAME`."""
    conditions = [each for each in loop.children_by_field_name("condition") if each.is_named]
    if len(conditions) != 1 or loop.children[0].type != "while":
        return None
    form = r"""(?:IFS=(?:''|"")? +)?read(?: +-r| +-r?d +(?:''|""))* +(\w+)"""
    found = re.fullmatch(form, text_of(conditions[0]))
    return found[1] if found else None
