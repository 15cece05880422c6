"""The pytest plugins that come with a lab's packages. The judge and the sandbox load the same."""

import importlib
from collections.abc import Iterable, Sequence
from types import ModuleType

from grader_sandbox.packages import distributions_of, with_requirements

# The judge decides the order of the tests.
_LEFT_OUT = ("grader", "randomly", "random_order")
# The suite's settings may name their options, so they are loaded, and then switched off.
_SWITCHED_OFF = {"xdist.plugin": "-n0", "pytest_cov.plugin": "--no-cov"}


def load(modules: Iterable[str], requirements: Iterable[str]) -> list[ModuleType]:
    names = [*requirements, *(name for module in modules for name in distributions_of(module))]
    entries = (entry for one in with_requirements(names) for entry in one.entry_points.select(group="pytest11"))
    wanted = {entry.module for entry in entries if entry.name not in _LEFT_OUT}
    return [importlib.import_module(name) for name in sorted(wanted)]


def options(plugins: Sequence[ModuleType]) -> list[str]:
    """For a pytest that is given these plugins. They come after the suite's own options, and so override them."""
    off = [_SWITCHED_OFF[plugin.__name__] for plugin in plugins if plugin.__name__ in _SWITCHED_OFF]
    return [
        *off,
        *("--disable-plugin-autoload", "-o", "required_plugins=", "-pno:faulthandler", "--capture=no"),
        *("--maxfail=0", "--continue-on-collection-errors", "--color=no", "--junitxml=", "--log-file=/dev/null"),
    ]
