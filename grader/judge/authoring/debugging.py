"""The entry point that lets plain `pytest LAB --student FILE` run a lab's checks.

pytest loads this in every project that shares our environment, so outside a lab it adds and imports nothing.
"""

import os.path
from collections.abc import Sequence
from pathlib import Path

import pytest


# Before pytest's own, which imports a lab's conftest.py, and that may import the student's module.
@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, parser: pytest.Parser, args: list[str]) -> None:
    here = early_config.invocation_params.dir
    if not _labs_among([*early_config.known_args_namespace.file_or_dir, "."], here):
        return
    group = parser.getgroup("grader", "a lab's checks")
    group.addoption("--student", metavar="PATH", help="The file or folder to check. By default the solution.")
    group.addoption("--lab-seed", metavar="N", type=int, help="Replay the inputs of the report with this seed.")
    # Until now the values of these options were taken for paths.
    options = parser.parse_known_args(args)
    labs = _labs_among(options.file_or_dir or ["."], here)
    if len(labs) > 1 or (options.student and not labs):
        raise pytest.UsageError("Name one lab's folder, or checks in it, as in: pytest LAB --student FILE")
    if labs and not (options.help or options.version):
        from grader.judge.authoring.debug_session import start

        start(early_config, labs.pop(), options.student and here / options.student, options.lab_seed)


def _labs_among(arguments: Sequence[str], here: Path) -> set[Path]:
    labs = set()
    for argument in arguments:
        path = (here / argument.partition("::")[0]).resolve()
        if lab := next((folder for folder in (path, *path.parents) if os.path.isfile(folder / "lab.toml")), None):
            labs.add(lab)
    return labs
