"""Finds tests that ask whether two values are one object. Outside, each result is a copy, so they would always pass."""

import ast
import inspect
import textwrap
from typing import Any

_ABOUT_MEMORY = {"shares_memory", "may_share_memory", "owndata", "data_ptr"}


def identity_question(test: Any) -> str:
    """The part of a test function's source that asks it, or nothing."""
    try:
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(test)))))
    except (OSError, TypeError, SyntaxError):  # It was made at run time.
        return ""
    names = (node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "") for node in nodes)
    if asked := _ABOUT_MEMORY.intersection(names):
        return min(asked)
    calls = [node for node in nodes if isinstance(node, ast.Call) and _name(node) not in ("assertIsNot", "id")]
    # An argument that comes back is still the same object.
    passed = {ast.unparse(argument) for call in calls for argument in call.args}
    for node in nodes:
        pair = _told_apart(node)
        if pair and not any(_is_constant(one) or ast.unparse(one) in passed for one in pair):
            return " is not ".join(map(ast.unparse, pair))
    return ""


def _told_apart(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(left, [ast.IsNot()], [right]) | ast.UnaryOp(ast.Not(), ast.Compare(left, [ast.Is()], [right])):
            return [left, right]
        case ast.Compare(ast.Call(ast.Name("id"), [left]), [ast.NotEq()], [ast.Call(ast.Name("id"), [right])]):
            return [left, right]
        case ast.Call(ast.Attribute(_, "assertIsNot"), [left, right, *_]):
            return [left, right]
    return []


def _is_constant(node: ast.expr) -> bool:
    """Or a type, as in `type(x) is not list`."""
    return isinstance(node, ast.Constant) or (isinstance(node, ast.Call) and _name(node) == "type")


def _name(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]
