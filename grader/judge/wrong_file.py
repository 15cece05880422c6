"""Recognises a file that is not an attempt at this lab at all, such as a table or another lab's solution.

It uses no attempt, so this is decided before any check runs, in a child that is given nothing secret.
"""

import contextlib
import inspect
from typing import Any

from grader.isolation.remote.module import StudentFunction
from grader.isolation.remote.termination import Stopped
from grader.judge.context import GradingContext
from grader_sandbox.text_names import names_defined_in


def is_wrong_file(context: GradingContext) -> bool:
    graded = set(context.session.policy.graded)
    if context.lab.manifest.files:
        return False  # Their paths have shown that they are the lab's.
    if 2 * len(graded & names_defined_in(context.source.text, top_level=True)) > len(graded) or not graded:
        return False
    with context.unreported(), contextlib.suppress(Stopped), contextlib.closing(context.fresh(None)) as process:
        defined = graded.intersection(process.names())
        program = context.session.imports.program
        assert program is not None
        if any(graded.intersection(one.binds) - defined for one in program.statements):
            return False  # It tried to define one, and the feedback says why that was skipped.
        expected = vars(context.reference.module)
        # Two labs may each have a function called `loss_grad`.
        few = 2 * len(defined) < len(graded)
        return few and all(_is_namesake(StudentFunction(process, name), expected[name]) for name in defined)
    return False


def _is_namesake(function: StudentFunction, expected: Any) -> bool:
    """Whether it has other parameters altogether: not one name in common, and another number of required ones."""
    try:
        theirs, ours = function.__signature__.parameters, inspect.signature(expected).parameters
    except Exception:  # One of them is no function.
        return False
    required = [sum(one.default is one.empty for one in each.values()) for each in (theirs, ours)]
    variadic = any(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in theirs.values())
    return not variadic and theirs.keys().isdisjoint(ours) and required[0] != required[1]
