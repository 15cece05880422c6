"""Finds the tests that use a top-level subclass of the student's class.

Outside, such a class keeps its whole file from being imported, so grading could not tell which tests need it.
"""

import re
import sys
from collections.abc import Mapping

import pytest

from grader.judge.checks.collecting import lab_modules
from grader.judge.checks.inside.pruning import pruned
from grader.judge.checks.inside.suite import definition_of
from grader.judge.labs import Lab


def users_of_subclasses(lab: Lab, items: Mapping[str, pytest.Function]) -> dict[str, str]:
    """For each such test's id, the name of one subclass. `items` were collected under plain pytest."""
    values = (value for module in lab_modules(lab).values() for value in vars(module).values())
    classes = (value for value in values if issubclass(type(value), type) and lab.is_check(_path_of(lab, value)))
    subclasses = {
        (_path_of(lab, kind), kind.__name__): None
        for kind in classes
        if any(_path_of(lab, base) in lab.solution_files for base in kind.__mro__)
    }
    definitions = {id: definition_of(lab, item) for id, item in items.items()}
    sources = {path: lab.text(path) for path, _ in subclasses}
    found: dict[str, str] = {}
    for id, definition in definitions.items():
        if definition[0] in sources:
            kept = pruned(sources, set(definitions.values()), {definition})
            own = kept[definition[0]]
            if used := [name for _, name in subclasses if re.search(rf"\bclass {name}\b", own)]:
                found[id] = used[0]
    return found


def _path_of(lab: Lab, kind: type) -> str:
    return str(getattr(sys.modules.get(kind.__module__), "__file__", "")).removeprefix(f"{lab.path}/")
