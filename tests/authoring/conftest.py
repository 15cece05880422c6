import os
import subprocess
import sys

import pytest


@pytest.fixture
def run(tmp_path):
    """`run("grader", ...)` or `run("pytest", ...)`, in the test's folder. Gives the exit status and all output."""

    def run(*command, typed="", **environment):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        done = subprocess.run(
            [sys.executable, "-m", *map(str, command)],
            cwd=tmp_path,
            env=inherited | {"GRADER_SANDBOX": "local", "COLUMNS": "200"} | environment,
            input=typed,
            capture_output=True,
            text=True,
            check=False,
        )
        return done.returncode, done.stdout + done.stderr

    return run
