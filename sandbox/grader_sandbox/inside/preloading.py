"""What the template of inside children loads, so that no test waits for it."""

import contextlib
import importlib
import io
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from grader_sandbox.config import Config
from grader_sandbox.datatypes import registry
from grader_sandbox.inside import lab_names, plugins
from grader_sandbox.inside.tampering import Snapshot

# Students may keep tests of their own in their files.
_OF_PYTEST = ("pytest", "_pytest", "pluggy", "py", "iniconfig", "packaging", "hypothesis")
_ASSERTIONS = {"numpy": "numpy.testing", "torch": "torch.testing", "pandas": "pandas.testing"}


@dataclass
class Preloaded:
    plugins: list[ModuleType]
    libraries: Snapshot = field(default_factory=Snapshot)
    for_tests_only: set[str] = field(default_factory=set)  # Packages that the lab does not allow its students.

    def finish(self, for_tests: Iterable[Path]) -> None:
        """Once the template is as its children will find it. `for_tests` are the packages that only they can read."""
        names = {path.name.removesuffix(".py") for path in for_tests}
        self.for_tests_only = names - {*_OF_PYTEST, *(plugin.__name__ for plugin in self.plugins)}
        self.libraries = Snapshot.of_libraries()


def preload(config: Config) -> Preloaded:
    lab_names.install()
    # Plugins come first: hypothesis' objects to being loaded after its library has been used.
    loaded = plugins.load([*config.packages, *config.test_modules], config.test_requirements)
    for name in ("numpy", "unittest.mock", "grader_sandbox.otter", *config.test_modules):
        with contextlib.suppress(Exception):  # The test that needs it will say so.
            registry.load([name.partition(".")[0], name])
    for library in _ASSERTIONS.keys() & sys.modules.keys():
        importlib.import_module(_ASSERTIONS[library])
    with tempfile.TemporaryDirectory() as empty, contextlib.redirect_stdout(io.StringIO()):
        pytest.main([empty, "-c", "/dev/null", f"--rootdir={empty}", *plugins.options(loaded)], loaded)
        if "hypothesis" in sys.modules:
            _prepare_hypothesis(sys.modules["hypothesis"], empty)
    return Preloaded(loaded)


def _prepare_hypothesis(hypothesis: Any, folder: str) -> None:
    # The same examples every time, and no limit on the clock, which a busy machine would trip.
    settings, phases = hypothesis.settings, set(hypothesis.Phase) - {hypothesis.Phase.explain}  # That one is slow.
    settings.register_profile("grader", settings.get_profile("ci"), phases=phases, print_blob=False)
    settings.load_profile("grader")
    hypothesis.configuration.set_hypothesis_home_dir(folder)
    hypothesis.find(hypothesis.strategies.text(), bool)  # Its tables of characters take seconds to make.
    hypothesis.configuration.set_hypothesis_home_dir(".hypothesis")
