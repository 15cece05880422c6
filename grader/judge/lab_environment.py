"""The environment that a lab's judge, reference and sandbox run in.

uv and the code around it are imported only for a lab that has an environment of its own.
"""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from grader.environments.spec import LOCK_FILE
from grader.judge.labs import Lab


class Python(NamedTuple):
    executable: str
    variables: dict[str, str]


def to_terminal(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def python_for(lab: Lab, progress: Callable[[str], None] = to_terminal) -> Python:
    """How to start a process in the lab's environment, which is built if need be."""
    if not (spec := lab.manifest.environment):
        return Python(sys.executable, dict(os.environ))
    from grader.environments import building

    environment = building.ensure(spec, lab.path / LOCK_FILE, progress)
    # These would bring in the service's packages, which may be for another Python.
    variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    return Python(str(environment.executable), variables)


def is_built(lab: Lab) -> bool:
    if not (spec := lab.manifest.environment):
        return True
    from grader.environments import building

    return building.find(spec, lab.path / LOCK_FILE) is not None


def prepare(lab: Lab, launcher: str, progress: Callable[[str], None] = to_terminal) -> None:
    """Build all that the lab needs under this launcher. Raises BuildFailed, or a GraderFault that is worth a retry."""
    if not (spec := lab.manifest.environment):
        return
    from grader.environments import building

    environment = building.ensure(spec, lab.path / LOCK_FILE, progress)
    if launcher == "docker":
        from grader.isolation.containers import engine
        from grader.isolation.containers.environment_image import EnvironmentImage

        with engine.connected() as api:
            EnvironmentImage(environment).ensure(api, progress)


@contextlib.contextmanager
def locked(lab: Lab) -> Iterator[Lab]:
    """The lab with its exact versions in it. That is a copy, since the author's folder may be read-only."""
    if not (spec := lab.manifest.environment):
        yield lab
        return
    from grader.environments import building

    building.ensure(spec, lab.path / LOCK_FILE, to_terminal)
    lock = building.known_lock(spec, lab.path / LOCK_FILE)
    assert lock
    with tempfile.TemporaryDirectory() as folder:
        for file in lab.files:
            copy = Path(folder, file.relative_to(lab.path))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        Path(folder, LOCK_FILE).write_bytes(lock.to_bytes())
        yield Lab.load(Path(folder))
