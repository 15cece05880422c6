"""Tells a student what was skipped while their file was imported, and which failures come from that."""

import re
from dataclasses import replace
from typing import NamedTuple

from grader.isolation.remote.importing import Skipped
from grader.isolation.remote.lab_modules import located
from grader.isolation.remote.termination import Stopped, StopReason
from grader.judge.comparison.display import printable
from grader.judge.comparison.evidence import CheckFailed, Finding, error_text
from grader.judge.context import GradingContext
from grader.judge.report import Note, Outcome

MAX_NOTES = 20

_LISTED_NAMES = 8


class _UnusableName(NamedTuple):
    name: str
    message: str
    line: int  # Of the statement that is to blame.


def notes_on_import(context: GradingContext) -> list[Note]:
    program, source = context.session.imports.program, context.source
    broken = [cell for cell in (program.broken if program else []) if not cell.graded]
    reasons = {cell.line: f"Its cell does not compile ({printable(cell.error, 300)})." for cell in broken}
    if program and len(program.files) > 1 and not context.session.import_stop:
        files = context.session.imports.broken_files().values()
        reasons |= {cell.line: f"Its whole file does not compile ({printable(cell.error, 300)})." for cell in files}
    reasons |= {one.line: f"It {_why(context, one)}." for one in reversed(_skipped(context))}
    lines = sorted(line for line in reasons if source.has_line(line))
    notes = [Note(line, f"Skipped {_quoted(context, line)}\n{reasons[line]}") for line in lines[:MAX_NOTES]]
    if more := lines[MAX_NOTES:]:
        notes.append(Note(more[0], f"Skipped {len(more)} more, from {source.place(more[0])} on."))
    return notes


def tells_no_secret(context: GradingContext, stop: Stopped) -> bool:
    """Whether it says only that a name is missing, or repeats an error of the import that saw nothing secret."""
    if stop.cause is StopReason.MISSING:
        return not context.has_secret_files
    namespaces = context.imported.namespaces.items() if context.imported else []
    known = (context.session.imports.failure(module, one) for module, one in namespaces if one.error)
    return any((one.cause, one.what, one.line) == (stop.cause, stop.what, stop.line) for one in known)


def wrong_file(context: GradingContext) -> CheckFailed:
    names = context.session.policy.graded
    listed = ", ".join(names[:_LISTED_NAMES]) + (" and more" if len(names) > _LISTED_NAMES else "")
    in_text = next((_in_text_cell(context, name) for name in names if name in context.source.in_text_cells), None)
    advice = in_text or "Check that you chose the right file, and that you saved it."
    message = f"This is not the lab's file: it does not define what {context.lab.id} asks for ({listed}). {advice}"
    return CheckFailed([], "", Finding("wrong-file", message), Outcome.NOT_RUN, title="Not the lab's file")


def missing(context: GradingContext, member: str) -> CheckFailed:
    """Says why the student's module has no function of this name."""
    name, (module, attribute) = printable(member, 100), located(member)
    modules = context.session.policy.modules
    cause = _rebinding(context, attribute) or _never_bound(context, attribute)
    if cause:
        message = cause.message
    elif name in context.source.in_text_cells:
        message = f"{name} is not defined. {_in_text_cell(context, name)}"
    else:
        file = modules.paths[module or modules.main] if context.lab.manifest.files else "your file"
        where = f"in {file}" if file in modules.students or file == "your file" else "in your files"
        message = f"{name} is not defined {where}. Check the spelling of its name."
    title = f"{name} is no longer a function" if attribute in _uncallable(context) else f"{name} is missing"
    return CheckFailed(
        [], name, Finding(f"{name}-missing", message), Outcome.NOT_RUN, cause and cause.line, title=title
    )


def with_import_cause(context: GradingContext, failure: CheckFailed) -> CheckFailed:
    """Names the top-level statement behind a failure, where there is one."""
    if failure.finding or failure.follows:
        return failure
    if cause := _certain_cause(context, failure):
        graded = context.session.policy.graded
        subject = failure.function if failure.function in graded else "code"
        id = f"{cause.name}-missing" if cause.name in graded else f"{subject}-needs-top-level-code"
        return replace(failure, finding=Finding(id, cause.message))
    for one in _skipped(context):
        if failure.function in one.statement.needed_by:
            doubt = f"{failure.function} may need {context.source.place(one.line)}, which {_skipped_for(context, one)}."
            return replace(failure, details=[*failure.details, doubt])
    return failure


def _certain_cause(context: GradingContext, failure: CheckFailed) -> _UnusableName | None:
    text = error_text(failure.error) if failure.error else ""
    if isinstance(failure.error, NameError) and (name := re.match(r"name '(\w+)' is not defined", text)):
        return _never_bound(context, name[1])
    if isinstance(failure.error, TypeError) and (kind := re.fullmatch(r"'[\w.]*?(\w+)' object is not callable", text)):
        called = re.findall(r"(?<![\w.])(\w++) *\(", context.source.line(failure.line or 0)[:1000])
        return next((_rebinding(context, name) for name in called if _uncallable(context).get(name) == kind[1]), None)
    return None


def _never_bound(context: GradingContext, name: str) -> _UnusableName | None:
    start = f"{printable(name, 100)} is not defined, because"
    for one in reversed(_skipped(context)):
        if name in one.statement.binds:
            message = f"{start} {context.source.place(one.line)} {_skipped_for(context, one)}."
            return _UnusableName(name, message, one.line)
    return None


def _rebinding(context: GradingContext, name: str) -> _UnusableName | None:
    program = context.session.imports.program
    if not program or name not in _uncallable(context):
        return None
    skipped = {id(one.statement) for one in _skipped(context)}
    lines = [one.line for one in program.statements if name in one.binds and id(one) not in skipped]
    if not lines:
        return None
    kind, name = printable(_uncallable(context)[name], 50), printable(name, 100)
    did = f"gives that name to a value of type {kind}. Use another name for the value"
    return _UnusableName(name, f"{name} cannot be called, because {context.source.place(lines[-1])} {did}.", lines[-1])


def _in_text_cell(context: GradingContext, name: str) -> str:
    cell = context.source.in_text_cells[name]
    return f"The def of {name} is in cell {cell}, which is a text cell and is never run. Make it a code cell."


def _uncallable(context: GradingContext) -> dict[str, str]:
    namespaces = context.imported.namespaces.values() if context.imported else []
    return {name: kind for namespace in namespaces for name, kind in namespace.uncallable.items()}


def _skipped(context: GradingContext) -> list[Skipped]:
    return context.imported.skipped if context.imported else []


def _skipped_for(context: GradingContext, skipped: Skipped) -> str:
    return f"was skipped: it {_why(context, skipped)}"


def _why(context: GradingContext, skipped: Skipped) -> str:
    detail = printable(skipped.detail, 300)
    allowed = ", ".join(["the standard library", *context.lab.manifest.packages])
    return {
        "raised": f"raised {detail.rstrip('.')}",
        "input": "asks for input, and nobody is typing",
        "package": f"imports {detail}, which this lab does not have. It allows {allowed}",
        "exit": "calls exit()",
        "memory": f"needs more than {context.lab.manifest.limits.memory_mib} MiB of memory",
        "time": f"was still running after {detail} s",
        "crash": detail,
        "no time left": "was not started, since the code before it had used up the time for importing your file",
    }[skipped.kind]


def _quoted(context: GradingContext, line: int) -> str:
    return f"{context.source.place(line)}: {printable(context.source.line(line).strip(), 200)}"
