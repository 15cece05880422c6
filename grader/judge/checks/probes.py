"""Makes a function of the lab's, which runs beside the student's code, act like one of the student's functions."""

import inspect
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from grader.isolation.remote.module import StudentFunction, StudentModule
from grader.isolation.remote.probes import ProbeName
from grader.isolation.remote.termination import cannot_cross
from grader.judge.checks.probe_source import Unsendable, attributes_in, definitions_of
from grader.judge.context import GradingContext
from grader.judge.reference import ReferenceModule


def probe(module: ModuleType, function: Callable[..., Any]) -> Callable[..., Any]:
    """`function(module, *arguments)` runs in the sandbox. The student's code can read it, and all that it refers to.

    `module` is `student` or another of the student's modules, what `fresh` gives, or `reference`.
    """
    context = GradingContext.current()
    if type(module) not in (StudentModule, ReferenceModule) or not isinstance(function, FunctionType):
        raise TypeError("Pass the student's module and a function of the checks', as in probe(student, gradients).")
    name = _name_of(function, context)
    name.module = module.__stands_for__ if isinstance(module, ReferenceModule) else module.__name__
    if isinstance(module, ReferenceModule):
        return module.__getattr__(name)  # type: ignore[no-any-return]
    module.__process__.names()
    if line := _first_line(name, context):
        context.session.lines[name] = line
    return StudentFunction(module.__process__, name)


def _name_of(function: FunctionType, context: GradingContext) -> ProbeName:
    name = function.__name__ if function.__name__.isidentifier() else "probe"
    parameters = list(inspect.signature(function).parameters.values())
    try:
        if not parameters:
            raise Unsendable("must take the module as its first parameter")
        definitions = definitions_of(function, context.lab, context.session.policy.modules)
    except Unsendable as problem:
        raise context.session.stopping(cannot_cross(f"The probe {name} {problem}")) from None
    # Time limits and diagnoses go by name, so it must not share one with a function of the student's.
    name = f"{name}_probe" if any(name in vars(one) for one in context.reference.students_modules()) else name
    note = (inspect.getdoc(function) or "").partition("\n")[0]
    return ProbeName(name, definitions, {one.name: one.default for one in parameters[1:]}, note)


def _first_line(name: ProbeName, context: GradingContext) -> int | None:
    """Where the student defines the first of the lab's names that the probe uses. A wrong result points there."""
    session = context.session
    statements = session.imports.program.statements if session.imports.program else []
    used = next((one for one in attributes_in(name.definitions) if one in session.policy.graded), "")
    return session.lines.get(used) or next((one.line for one in statements if used in one.binds), None)
