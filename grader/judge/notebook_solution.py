"""Runs a lab's solution notebook outside the sandbox, by the rules under which a student's runs in it."""

import builtins
import contextlib
import marshal
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from grader_sandbox.compat import otter
from grader_sandbox.compiler import compile_file
from grader_sandbox.shell import Shell


def run_notebook(text: str, file: Path, names: dict[str, Any]) -> list[Exception]:
    """Give what its statements raised: teaching notebooks have cells that fail on purpose."""
    errors = []
    program = compile_file(str(file), text, [], [])
    # Through these links it reads its data, and what it saves does not change the lab.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for entry in file.parent.iterdir():
            os.symlink(entry, entry.name)
        names["__builtins__"] = vars(builtins) | Shell(names).builtins()
        otter.install(names)
        for statement in program.statements:
            try:
                exec(marshal.loads(statement.code), names)
            except Exception as error:
                errors.append(error)
        sys.path[:] = [str(file.parent) if folder == os.getcwd() else folder for folder in sys.path]
    return errors
