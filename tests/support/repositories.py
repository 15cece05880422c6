"""Labs of several files, laid out as a course's repository is."""

import textwrap

from grader.judge.labs import Lab

COURSE = {
    "lab.toml": """
        id = "nets"
        files = ["python/nets/ops.py", "python/nets/[flou]*.py", "python/nets/*/*.py", "tests/adapters.py"]
        [limits]
        import_seconds = 1
        call_seconds = 0.5
    """,
    "pyproject.toml": '[project]\nname = "nets"\nversion = "1.2"\n',
    "python/nets/__init__.py": """
        import importlib.metadata
        from .ops import *
        from .layers.dense import Dense
        __version__ = importlib.metadata.version("nets")
    """,
    "python/nets/ops.py": """
        import nets
        from .registry import register

        @register
        def add(a, b):
            return a + b


        def scale(x):
            return 2 * x


        def twice(x):
            from nets import late
            return late.doubled(x)
    """,
    "python/nets/late.py": """
        import importlib
        def doubled(x):
            return importlib.import_module("nets.ops").add(x, x)
    """,
    "python/nets/layers/dense.py": """
        from .. import ops
        from importlib import resources

        class Dense:
            def __init__(self, bias=None):
                self.bias = bias or int(resources.files("nets").joinpath("table.csv").read_text())

            def __call__(self, x):
                return ops.add(x, self.bias)
    """,
    "python/nets/table.csv": "7",
    "python/nets/registry.py": """
        KNOWN = {}
        def register(function):
            KNOWN[function.__name__] = function
            return function
    """,
    "python/nets/config.py": "SIZES = [1, 2]\n",
    "python/nets/extras.py": "",
    "python/nets/given.py": """
        from nets.layers.dense import Dense
        class Shifted(Dense):
            def __call__(self, x):
                return super().__call__(x) + 1
    """,
    "python/nets/answers.py": "THREE = 3\n",
    "tests/__init__.py": "",
    "tests/adapters.py": """
        from nets.layers.dense import Dense


        def run_dense(x, bias):
            return Dense(bias)(x)


        def scale(x):
            return 3 * x
    """,
    "tests/conftest.py": """
        import sys
        import pytest
        sys.path.append("./python")
        import nets
        @pytest.fixture
        def dense():
            return nets.Dense()
    """,
    "tests/helpers.py": """
        from nets.answers import THREE
        def expect(actual, expected=THREE):
            assert actual == expected
    """,
    "tests/test_imports.py": """
        import nets.ops as operations
        from nets import *
        from nets import given, registry
        from .helpers import expect

        def test_star(): expect(add(1, 2))
        def test_aliased(): expect(operations.add(1, 2))
        def test_lazy(): expect(operations.twice(2), 4)
        def test_given_model(): expect(given.Shifted(1)(1))
        def test_package_data(dense): expect(dense.bias, 7)
        def test_registry(): assert list(registry.KNOWN) == ["add"]
    """,
    "tests/test_adapters.py": """
        from .adapters import run_dense, scale

        def test_adapter(): assert run_dense(1, 2) == 3
        def test_adapters_namesake(): assert scale(2) == 6
    """,
    "tests/test_fixtures.py": """
        from grader.lab import assert_matches, probe

        def through_a_layer(nets, x):
            from nets.layers.dense import Dense
            return Dense(x)(nets.twice(x))

        def test_matches(student, rng):
            assert_matches(student.ops.add, [(int(rng.integers(1, 99)), 5)])
        def test_probe(student, rng):
            assert_matches(probe(student, through_a_layer), [(int(rng.integers(1, 99)),)])
        def test_namesakes(student): assert student.ops.scale(2) == 4
        def test_reference(student, reference):
            assert student.twice(4) == reference.ops.twice(4) == 8
    """,
    "mistakes.py": """
        from grader.lab import Mistake
        MISTAKES = [Mistake("subtracts", "add", "add subtracts.", {"a + b": "a - b"})]
    """,
}


def make_repository(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(textwrap.dedent(text).removeprefix("\n"))
    return Lab.load(folder)
