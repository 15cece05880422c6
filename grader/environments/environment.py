"""A built environment: a virtual environment with a description in it, which is written last."""

import functools
import sys
from pathlib import Path

import msgspec

DESCRIPTION_FILE = "grader-environment.json"


class Environment(msgspec.Struct, frozen=True):
    folder: str
    python: str  # Such as "3.13".
    installed: tuple[str, ...]  # Every package, with its version.
    modules: tuple[str, ...]  # The names under which the lab's requirements are imported.
    service_executable: str  # The Python of the grader that built it, which has Docker's SDK and uv.

    @property
    def executable(self) -> Path:
        return executable_in(Path(self.folder))

    @classmethod
    def read(cls, folder: Path) -> "Environment | None":
        """None unless a build was finished there, and its Python is still installed."""
        try:
            environment = msgspec.json.decode((folder / DESCRIPTION_FILE).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return None
        return environment if environment.executable.exists() else None


def executable_in(folder: Path) -> Path:
    return folder / "bin" / "python"


@functools.cache
def current() -> Environment | None:
    """The lab's environment that this process runs in. None in the service's own."""
    return Environment.read(Path(sys.prefix))
