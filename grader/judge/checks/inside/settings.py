"""The pytest settings and plugins that a lab's inside tests run with."""

import os
from pathlib import PurePosixPath
from types import ModuleType

from grader.judge import pytest_settings
from grader.judge.checks.inside.packages import modules_of_tests
from grader.judge.labs import Lab
from grader_sandbox.inside import plugins


def settings_options(lab: Lab) -> list[str]:
    """Paths in them are from the lab's root."""
    if lab.manifest.pytest_args:
        return ["-c", os.devnull, *lab.manifest.pytest_args]
    return ["-c", _settings_file(lab) or os.devnull]


def _settings_file(lab: Lab) -> str | None:
    """At the lab's root, or else in a folder of tests."""
    folders = {str(folder) for path in filter(lab.is_check, lab.paths) for folder in PurePosixPath(path).parents}
    nearest = sorted(folders, key=lambda folder: (len(PurePosixPath(folder).parts), folder))
    files = (str(PurePosixPath(folder, name)) for folder in nearest for name in pytest_settings.SETTINGS_FILES)
    return next((path for path in files if path in lab.paths and pytest_settings.settings_in(lab.paths[path])), None)


def plugins_of(lab: Lab) -> list[ModuleType]:
    return plugins.load([*lab.manifest.packages, *modules_of_tests(lab)], lab.manifest.requirements)
