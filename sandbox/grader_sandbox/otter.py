"""Runs one of Otter's test cases on a notebook's values. An inside test uses it as it is, and the judge extends it."""

import ast
import contextlib
import doctest
import inspect
import io
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any

_SHOWN_CHARACTERS = 1000


def names_used(tree: ast.AST) -> list[str]:
    return sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)})


def doctest_names(text: str) -> list[str]:
    return names_used(ast.parse("".join(one.source for one in doctest.DocTestParser().get_examples(text))))


class Question(Mapping[str, Any]):
    """The notebook's names, as they were when it checked one question."""

    def __init__(self, notebook: ModuleType, name: str) -> None:
        self.notebook, self.name = notebook, name

    def fetch(self, names: Sequence[str]) -> dict[str, Any]:
        found: dict[str, Any] = self.notebook.otter_values(self.name, names)
        return found

    def __getitem__(self, name: str) -> Any:
        return self.fetch([name])[name]

    def __iter__(self) -> Iterator[str]:
        yield from self.notebook.otter_values(self.name, None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def call(self, case: Callable[..., None]) -> None:
        """An exception-based case. Each parameter gets the value of that name or None, and `env` gets them all."""
        parameters = list(inspect.signature(case).parameters)
        values = self.fetch([name for name in parameters if name != "env"]) | {"env": self}
        case(**{name: values.get(name) for name in parameters})

    def run_doctest(self, text: str) -> None:
        """A case in the OK format. doctest's own runner would catch a time-out, and patch the standard library."""
        names = self.fetch(doctest_names(text))
        for example in doctest.DocTestParser().get_examples(text):
            if not example.options.get(doctest.SKIP):
                self._run(example, names)

    def _run(self, example: doctest.Example, names: dict[str, Any]) -> None:
        printed, want = io.StringIO(), example.want
        try:
            with contextlib.redirect_stdout(printed):
                exec(compile(example.source, f"<{self.name}>", "single"), names)
        except Exception as error:
            if example.exc_msg is None:
                self.fail(example, f"raised {_last_line(error)}")
            got, want = _last_line(error), example.exc_msg or ""
        else:
            got = printed.getvalue()
        got += "\n" if got and not got.endswith("\n") else ""
        flags = sum(flag for flag, is_on in example.options.items() if is_on)
        if flags & doctest.IGNORE_EXCEPTION_DETAIL and example.exc_msg:
            got, want = (text.partition(":")[0].rpartition(".")[2].strip() for text in (got, want))
        if not doctest.OutputChecker().check_output(want, got, flags):
            self.fail(example, f"expected {want.strip() or 'nothing'}", f"got {got.strip() or 'nothing'}")

    def fail(self, example: doctest.Example, *details: str) -> None:
        raise AssertionError("\n".join(described(example, details)))


def described(example: doctest.Example, details: Sequence[str]) -> list[str]:
    return [text.strip()[:_SHOWN_CHARACTERS] for text in (example.source, *details)]


def _last_line(error: Exception) -> str:
    """Under Otter a notebook is the main module, whose exceptions are shown by their bare names."""
    module = type(error).__module__
    text = traceback.format_exception_only(error)[-1]
    is_from_library = module in sys.modules and "otter_values" not in vars(sys.modules[module])
    return text if is_from_library else text.removeprefix(f"{module}.")
