"""Which types cross in this process. The template and the judge load the same, from the lab's packages."""

import functools
import importlib
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from grader_sandbox.datatypes.base import DataType

# Each library, and the module here that has its types.
_MODULES = {"numpy": "arrays", "torch": "tensors", "pandas": "tables", "scipy.sparse": "sparse"}
# Loaded with their package, so that no student's import budget pays for them.
_COMPANIONS = {
    "numpy": ("numpy.random", "numpy.linalg", "numpy.typing"),
    "matplotlib": ("matplotlib.pyplot",),
    "scipy": ("scipy.sparse",),
    "torch": ("torch._dynamo",),  # The first optimiser imports it, which takes seconds.
}

# A message can name only these, so it cannot make the judge import a library.
BY_NAME: dict[str, DataType] = {}
_crossing: dict[type, DataType] = {}
_loaded: dict[str, ModuleType] = {}


def load(packages: Iterable[str]) -> None:
    """Import a lab's packages, and let the types of the libraries that they bring in cross."""
    for name in packages:
        for module in (name, *_COMPANIONS.get(name, ())):
            importlib.import_module(module)
    for library in _MODULES.keys() & sys.modules.keys():
        _loaded[library] = _module(library)
        _crossing.update(_types_of(library))
    BY_NAME.update({one.name: one for one in _crossing.values()})
    if "torch" in _loaded:
        sys.modules["torch"].set_num_threads(1)  # A pool of threads does not survive a fork.


def loaded(library: str) -> Any:
    """The module with that library's types if they cross, or else None."""
    return _loaded.get(library)


def crossing(kind: type) -> DataType | None:
    if found := _crossing.get(kind):
        return found
    # A lab need not allow numpy, and no array exists without it.
    numpy = sys.modules.get("numpy")
    return _types_of("numpy")[numpy.ndarray] if numpy and issubclass(kind, numpy.ndarray) else None


def datatype_of(kind: type) -> DataType | None:
    """Even one that does not cross: a check can expect a Series in a lab that allows only numpy."""
    if kind.__module__ == "builtins":
        return None
    library = next((name for name in _MODULES if f"{kind.__module__}.".startswith(f"{name}.")), None)
    return crossing(kind) or (_types_of(library).get(kind) if library else None)


def has_other_than_arrays() -> bool:
    return any(library in sys.modules for library in _MODULES if library != "numpy")


def _module(library: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{_MODULES[library]}")


@functools.cache
def _types_of(library: str) -> dict[type, DataType]:
    return {kind: one for one in _module(library).DATA_TYPES for kind in one.types}
