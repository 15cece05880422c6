"""Takes tests out of a suite's source, with the definitions that only they use. Line numbers stay as they were."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

Definition = tuple[str, str]  # A test function's file and qualified name.

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# Without such a statement, the tests that stay could meet other fixtures or other random numbers.
_HAS_EFFECTS = re.compile(r"autouse|rand|seed|rng", re.IGNORECASE)


@dataclass(eq=False)
class _Part:
    """A top-level statement, or a test in a class."""

    path: str
    node: ast.stmt
    binds: set[str]
    uses: set[str]
    tests: set[Definition]  # Those that it is or holds.
    owner: "_Part | None" = None

    @property
    def lines(self) -> range:
        first = min(one.lineno for one in [self.node, *getattr(self.node, "decorator_list", [])])
        return range(first - 1, self.node.end_lineno or first)


def pruned(sources: Mapping[str, str], tests: Collection[Definition], wanted: Collection[Definition]) -> dict[str, str]:
    """`sources` without those of `tests` that are not wanted. A test that other code refers to stays."""
    parts = [part for path, text in sources.items() for part in _parts(path, text, tests)]
    doubtful = {part for part in parts if part.tests and part.tests.isdisjoint(wanted)}
    # First all that unwanted tests reach is put in doubt, and then all that the rest reaches is taken back.
    doubtful |= _reached(doubtful, [part for part in parts if _is_plain_definition(part)])
    removed = doubtful - _reached(set(parts) - doubtful, doubtful)
    return {path: _without(text, [part for part in removed if part.path == path]) for path, text in sources.items()}


def _parts(path: str, text: str, tests: Collection[Definition]) -> Iterator[_Part]:
    body = ast.parse(text).body
    ends = Counter(line for node in body for line in {node.lineno, node.end_lineno})
    for node in body:
        found = dict(_tests_in(node, path, "", tests))
        methods = [one for one in found if one is not node]
        whole = _Part(path, node, _binds(node), _uses(node, methods), set(found.values()))
        if ends[node.lineno] > 1 or ends[node.end_lineno] > 1:
            whole.binds, whole.tests = set(), set()  # It shares a line, so it cannot go.
        yield whole
        yield from (_Part(path, one, _binds(one), _uses(one, []), {found[one]}, whole) for one in methods)


def _tests_in(
    node: ast.stmt, path: str, prefix: str, tests: Collection[Definition]
) -> Iterator[tuple[ast.stmt, Definition]]:
    if isinstance(node, _FUNCTIONS) and (path, prefix + node.name) in tests:
        yield node, (path, prefix + node.name)
    elif isinstance(node, ast.ClassDef):
        for member in node.body:
            yield from _tests_in(member, path, f"{prefix}{node.name}.", tests)


def _binds(node: ast.stmt) -> set[str]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            return {(alias.asname or alias.name).partition(".")[0] for alias in aliases}
        case ast.Assign() | ast.AnnAssign():
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            parts = [part for target in targets for part in ast.walk(target)]
            if not any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts):
                return {part.id for part in parts if isinstance(part, ast.Name)}
    return set()


def _uses(node: ast.AST, skipped: Collection[ast.AST]) -> set[str]:
    """A name that may belong to another file, as a fixture's or an attribute's does, starts with a dot."""
    names = set()
    match node:
        case ast.Name(name, ast.Load() | ast.Del()):
            names = {name}
        case ast.Attribute(_, name) | ast.alias(name) | ast.arg(name) | ast.Constant(str(name)):
            names = set() if name == "*" and isinstance(node, ast.Constant) else {f".{name}"}
    return names.union(*(_uses(child, skipped) for child in ast.iter_child_nodes(node) if child not in skipped))


def _is_plain_definition(part: _Part) -> bool:
    if part.tests or not part.binds or "*" in part.binds:
        return False
    is_run = isinstance(part.node, ast.Assign | ast.AnnAssign)
    evaluated = [part.node] if is_run else getattr(part.node, "decorator_list", [])
    return not any(_HAS_EFFECTS.search(ast.unparse(node)) for node in evaluated)


def _reached(start: Iterable[_Part], among: Collection[_Part]) -> set[_Part]:
    """Those parts of `among` that the first ones use, however indirectly."""
    by_name: dict[str, list[_Part]] = {}
    for part in among:
        for name in (*part.binds, "*"):  # `import *` uses all of a file.
            by_name.setdefault(name, []).append(part)
    reached: set[_Part] = set()
    pending = list(start)
    while pending:
        user = pending.pop()
        named = ((name, part) for name in user.uses for part in by_name.get(name.removeprefix("."), []))
        used = {part for name, part in named if _may_mean(user, name, part)}
        new = (used | ({user.owner} if user.owner and user.owner in among else set())) - reached
        reached |= new
        pending += new
    return reached


def _may_mean(user: _Part, name: str, part: _Part) -> bool:
    if not name.startswith("."):
        return part.path == user.path
    if isinstance(user.node, ast.Import | ast.ImportFrom):
        return PurePosixPath(part.path).stem in (getattr(user.node, "module", None) or "").split(".")
    return True


def _without(text: str, parts: Iterable[_Part]) -> str:
    lines = text.split("\n")
    for part in sorted(parts, key=lambda part: part.owner is None):  # A class last, since it may hold the others.
        for number in part.lines:
            lines[number] = ""
        if part.owner:
            lines[part.lines.start] = text.split("\n")[part.node.lineno - 1][: part.node.col_offset] + "pass"
    return "\n".join(lines)
