"""What a notebook finds in place of IPython's shell. Magics that only set up the editor, and commands, do nothing."""

import builtins
import contextlib
import importlib
import io
import os
import runpy
import shlex
import sys
from pathlib import Path
from typing import Any

SHELL = "__shell__"  # Its name among the builtins.


class Captured:
    """What `%%capture name` puts in the name."""

    def __init__(self) -> None:
        self.streams = io.StringIO(), io.StringIO()
        self.outputs: list[Any] = []

    @property
    def stdout(self) -> str:
        return self.streams[0].getvalue()

    @property
    def stderr(self) -> str:
        return self.streams[1].getvalue()

    def show(self) -> None:
        sys.stdout.write(self.stdout)
        sys.stderr.write(self.stderr)

    __call__ = show

    def __str__(self) -> str:
        return self.stdout


class Shell:
    def __init__(self, names: dict[str, Any]) -> None:
        self.user_ns = names
        self._capture = contextlib.ExitStack()

    def install(self) -> None:
        vars(builtins).update(self.builtins())

    def builtins(self) -> dict[str, Any]:
        return {SHELL: self, "get_ipython": lambda: self, "display": _display}

    def run_line_magic(self, name: str, line: str) -> str | None:
        if name == "run":
            path = next(word for word in shlex.split(line) if not word.startswith("-"))
            names = runpy.run_path(path if os.path.exists(path) else f"{path}.py", run_name="__main__")
            self.user_ns.update({key: value for key, value in names.items() if not key.startswith("__")})
        elif name in ("env", "set_env") and len(setting := line.replace("=", " ", 1).split(maxsplit=1)) == 2:
            os.environ[setting[0]] = setting[1]
        elif name == "pylab":
            self.user_ns["np"] = self.user_ns["numpy"] = importlib.import_module("numpy")
        return os.getcwd() if name == "pwd" else None

    def magic(self, line: str) -> str | None:
        return self.run_line_magic(*line.partition(" ")[::2])

    def run_cell_magic(self, name: str, line: str, cell: str) -> None:
        pass

    def system(self, command: str) -> None:
        pass

    def getoutput(self, command: str) -> list[str]:
        return []

    def write_file(self, path: str, text: str, append: bool) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)  # The notebook's own `!mkdir` did nothing.
        with open(path, "a" if append else "w") as file:
            file.write(text)
        # A notebook can import from its own folder.
        if os.getcwd() not in sys.path:
            sys.path.insert(0, os.getcwd())
        importlib.invalidate_caches()

    def start_capture(self) -> Captured:
        captured = Captured()
        self._capture.enter_context(contextlib.redirect_stdout(captured.streams[0]))
        self._capture.enter_context(contextlib.redirect_stderr(captured.streams[1]))
        return captured

    def end_capture(self) -> None:
        self._capture.close()


def _display(*values: object, **_: object) -> None:
    for value in values:
        print(repr(value))
