"""Runs uv, passes on what it says, and tells a failure that may pass from one that will not."""

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

from uv import find_uv_bin

from grader.environments.cache import Progress, cache_folder, held_descriptors
from grader.environments.indexes import index_settings
from grader.environments.spec import OWN_PYTHON, without_credentials
from grader.errors import BuildFailed, GraderFault

STEP_SECONDS = 3600

_REASON_CHARACTERS = 4000
_MAY_PASS = re.compile(
    r"Request failed after|error sending request|error decoding response body|timed out|network timeout"
    r"|HTTP status server error|Too Many Requests|Could not resolve host|No space left on device|Disk quota exceeded",
    re.IGNORECASE,
)


def make_virtual_environment(folder: Path, python: str, progress: Progress) -> None:
    _run(["venv", "--no-project", "--python", _interpreter(python), str(folder)], progress)


def resolve(
    python: str,
    requirements: Iterable[str],
    progress: Progress,
    *,
    overrides: Iterable[str] = (),
    excludes: Iterable[str] = (),
    preferred: Iterable[str] = (),
    options: Sequence[str] = (),
) -> list[str]:
    """Each package that the requirements need, at one version. An override counts whatever else is required."""
    with tempfile.TemporaryDirectory() as folder:
        output = _listed(folder, "versions", preferred)  # uv keeps the versions that it finds there, if it can.
        command = ["pip", "compile", _listed(folder, "requirements", requirements), "--output-file", output]
        command += ["--overrides", _listed(folder, "overrides", overrides)]
        command += ["--excludes", _listed(folder, "excludes", excludes)]
        command += ["--python", _interpreter(python), "--no-header", "--no-annotate", "--no-strip-extras", *options]
        _run(command, progress)
        # The operator's uv.toml may add comments and options that name an index.
        return [line for line in Path(output).read_text().splitlines() if line[:1].isalnum()]


def install(executable: Path, versions: Iterable[str], progress: Progress, options: Sequence[str] = ()) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = ["pip", "install", "--no-deps", "--requirements", _listed(folder, "versions", versions)]
        # The sandbox could not follow symbolic links into uv's cache.
        _run([*command, "--python", str(executable), "--link-mode", "hardlink", *options], progress)


def _interpreter(python: str) -> str:
    """Given a version, uv looks on the PATH, and then downloads it."""
    return sys.executable if python == OWN_PYTHON else python


def _listed(folder: str, name: str, lines: Iterable[str]) -> str:
    file = Path(folder, f"{name}.txt")
    file.write_text("".join(f"{line}\n" for line in lines))
    return str(file)


def _run(arguments: list[str], progress: Progress) -> None:
    options, variables = index_settings()
    # A package may run code of its own as it is built.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GRADER_", "PYTHON"))}
    # The sandbox can write no bytecode, and uv shares files only with a cache on the same volume.
    defaults = {"UV_COMPILE_BYTECODE": "1", "UV_CACHE_DIR": str(cache_folder() / "uv")}
    said = []
    with subprocess.Popen(
        [find_uv_bin(), *arguments, *options, "--color", "never"],
        cwd="/",  # Elsewhere, uv would take the settings of whatever project surrounds it.
        env=defaults | inherited | variables | {"UV_NO_WRAP": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        pass_fds=held_descriptors.get(),
    ) as process:
        assert process.stderr
        limit = threading.Timer(STEP_SECONDS, process.kill)
        limit.daemon = True
        limit.start()
        try:
            for line in process.stderr:
                said.append(without_credentials(line.rstrip()))
                if re.match(r" *(Download|Building|Built|Prepared|Installed|Bytecode)", line):
                    progress(f"  {said[-1].strip()}")
            process.wait()
        finally:
            limit.cancel()
            process.kill()
    if process.returncode:
        raise _failure(process.returncode, said)


def _failure(status: int, said: list[str]) -> GraderFault:
    start = next((number for number, line in enumerate(said) if line.lstrip().startswith(("error", "×"))), 0)
    reason = "\n".join(said[start:]) if status > 0 else "The installer was stopped."
    if len(reason) > _REASON_CHARACTERS:
        reason = f"{reason[: _REASON_CHARACTERS // 2]}\n...\n{reason[-_REASON_CHARACTERS // 2 :]}"
    if status < 0 or _MAY_PASS.search(reason):
        return GraderFault(f"The lab's environment could not be built just now:\n{reason}")
    return BuildFailed(f"The lab's environment cannot be built:\n{reason}")
