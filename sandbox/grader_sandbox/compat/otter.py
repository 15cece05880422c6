"""What a notebook finds in place of Otter's client.

Otter runs a question's tests where the notebook calls `grader.check`, and later cells may reuse its names. So this
runs no test, but keeps the notebook's values as they are at that point.
"""

import contextlib
import copy
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

# The names of the notebook's that each question uses. A lab without this file is not an Otter assignment.
NAMES_FILE = "otter-names.json"


def install(names: dict[str, Any]) -> None:
    """`names` is the namespace in which the notebook is about to run."""
    if not os.path.exists(NAMES_FILE):
        return
    used = json.loads(Path(NAMES_FILE).read_bytes())
    kept: dict[str | None, dict[str, Any]] = {}

    class Notebook:
        def __init__(self, *_: Any, **__: Any) -> None:
            pass

        def check(self, question: str, *_: Any, **__: Any) -> None:
            kept[question] = names | _copies({name: names[name] for name in used.get(question, ()) if name in names})

        check_all = export = to_pdf = run_plugin = add_plugin_files = __init__

    def otter_values(question: str, wanted: Sequence[str] | None) -> dict[str, Any]:
        """It also puts the notebook back as it was, since functions read its other names."""
        at_end = kept.setdefault(None, dict(names))
        names.clear()
        names.update(kept.get(question, at_end))
        return dict.fromkeys(names) if wanted is None else {name: names[name] for name in wanted if name in names}

    sys.modules["otter"] = ModuleType("otter")
    vars(sys.modules["otter"]).update(Notebook=Notebook)
    names["otter_values"] = otter_values
    sys.path.append(os.getcwd())  # A notebook can import from its own folder.


def _copies(values: dict[str, Any]) -> dict[str, Any]:
    """A later cell may change a list or a table in place."""
    copies: dict[str, Any] = {}
    shared: dict[int, Any] = {}
    for name, value in values.items():
        with contextlib.suppress(Exception):  # Such as a module or a generator, which then stays itself.
            copies[name] = copy.deepcopy(value, shared)
    return copies
