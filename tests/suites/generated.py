"""Random suites in the usual styles, with a solution and faulty versions of it."""

import textwrap

SOLUTION = """\
import warnings
import numpy as np

class Empty(ValueError): pass

def mean(xs):
    if not xs: raise Empty("no values")
    return sum(xs) / len(xs)

def ordered(xs): return sorted(xs)

def sort(xs): xs.sort()

def tally(words):
    counts = {}
    for word in words: counts[word] = counts.get(word, 0) + 1
    return counts

def scale(array, by): return array * by

def centre(array): array -= array.mean()

def appended(item, to=None): return [*(to or []), item]

tickets = 0
def ticket():
    global tickets
    tickets += 1
    return tickets

def greet(name): print(f"Hello, {name}")

def old(x):
    warnings.warn("use mean", DeprecationWarning)
    return x

def evens(n): yield from range(0, n, 2)

def apply(f, xs): return [f(x) for x in xs]

class Stack:
    def __init__(self): self.items = []
    def push(self, item): self.items.append(item)
    def pop(self): return self.items.pop()
    def __len__(self): return len(self.items)
"""

FAULTS = [
    ("sum(xs) / len(xs)", "sum(xs) // len(xs)"),
    ("sum(xs) / len(xs)", "np.float64(sum(xs)) / len(xs)"),
    ("return sum(xs) / len(xs)", "print('mean'); return sum(xs) / len(xs) + 1e-9"),
    ("return sum(xs) / len(xs)", "raise NotImplementedError"),
    ("return sum(xs) / len(xs)", "return xs.pop() / 1"),
    ("return sum(xs) / len(xs)", "warnings.warn('slow'); return float(np.mean(xs))"),
    ('raise Empty("no values")', "return 0"),
    ('raise Empty("no values")', 'raise ValueError("no values")'),
    ('Empty("no values")', 'Empty("nothing")'),
    ("Empty(ValueError)", "Empty(Exception)"),
    ("return sorted(xs)", "xs.sort(); return xs"),
    ("return sorted(xs)", "return tuple(sorted(xs))"),
    ("return sorted(xs)", "return sorted(set(xs))"),
    ("return sorted(xs)", "return iter(sorted(xs))"),
    ("def sort(xs): xs.sort()", "def sort(xs): return sorted(xs)"),
    ("def sort(xs): xs.sort()", "def sort(xs): xs.sort(reverse=True)"),
    ("def sort(xs): xs.sort()", "def sort(xs): xs.sort(); raise KeyError(1)"),
    ("counts = {}", "import collections; counts = collections.Counter()"),
    ("counts = {}", "counts = tally.__dict__"),
    ("get(word, 0) + 1", "get(word, 1)"),
    ("return array * by", "array *= by; return array"),
    ("return array * by", "return (array * by).tolist()"),
    ("return array * by", "return (array * by)[:, None]"),
    ("array -= array.mean()", "array = array - array.mean()"),
    ("to=None): return [*(to or []), item]", "to=[]): to.append(item); return to"),
    ("tickets += 1", "tickets = 1"),
    ("tickets += 1", "tickets += 2"),
    ('print(f"Hello, {name}")', 'return f"Hello, {name}"'),
    ('print(f"Hello, {name}")', 'print("Hello,", name, end="")'),
    ('"use mean", DeprecationWarning', '"use mean"'),
    ('warnings.warn("use mean", DeprecationWarning)', "pass"),
    ("yield from range(0, n, 2)", "return list(range(0, n, 2))"),
    ("range(0, n, 2)", "range(0, n + 1, 2)"),
    ("[f(x) for x in xs]", "[f(x) for x in xs if f(x)]"),
    ("[f(x) for x in xs]", "map(f, xs)"),
    ("self.items.pop()", "self.items.pop(0)"),
    ("self.items.pop()", "self.items[-1]"),
    ("def __init__(self): self.items = []", "items = []"),
    ("def __len__", "def size"),
    ("def ordered", "def in_order"),
]

# Each body may use `xs`, a list of numbers, and `stack`. The suite decides where they come from.
BODIES = [
    "want = sum(xs) / len(xs)\nassert hw.mean(xs) == want",
    "want = sum(xs) / len(xs)\nassert hw.mean(xs) == pytest.approx(want)",
    "assert type(hw.mean(xs)) is float",
    "before = list(xs)\nhw.mean(xs)\nassert xs == before",
    "with pytest.raises(ValueError): hw.mean([])",
    "with pytest.raises(hw.Empty, match='no val'): hw.mean([])",
    "try: hw.mean([])\nexcept Exception as error: assert error.args == ('no values',)\nelse: pytest.fail('none')",
    "assert hw.ordered(xs) == sorted(xs)",
    "assert list(hw.ordered([2, 1, 2])) == [1, 2, 2]",
    "assert hw.ordered(xs) is not xs",
    "before = list(xs)\nhw.ordered(xs)\nassert xs == before",
    "hw.sort(xs)\nassert xs == sorted(xs)",
    "assert hw.sort(xs) is None",
    "with contextlib.suppress(KeyError): hw.sort(xs)\nassert xs == sorted(xs)",
    "assert hw.tally('abca') == {'a': 2, 'b': 1, 'c': 1}",
    "assert isinstance(hw.tally([]), dict)",
    "a = np.array(xs, float)\nnp.testing.assert_allclose(hw.scale(a, 2), 2 * a)",
    "assert hw.scale(np.array(xs), 3).shape == (len(xs),)",
    "a = np.array(xs, float)\nhw.centre(a)\nassert abs(a.sum()) < 1e-9",
    "a = np.array([xs, xs], float)\nhw.centre(a[0])\nassert abs(a[0].sum()) < 1e-9",
    "assert hw.appended(1) == [1]",
    "n = len(xs)\nassert len(hw.appended(0, to=xs)) == n + 1 > len(xs)",
    "assert hw.ticket() + 1 == hw.ticket()",
    "SEEN.append(hw.ticket())\nassert len(set(SEEN)) == len(SEEN)",
    "with contextlib.redirect_stdout(io.StringIO()) as out: hw.greet('A')\nassert out.getvalue() == 'Hello, A\\n'",
    "with mock.patch('sys.stdout', new=io.StringIO()) as out: hw.mean(xs)\nassert not out.getvalue()",
    "with pytest.warns(DeprecationWarning): hw.old(1)",
    "with warnings.catch_warnings(record=True) as seen: hw.mean(xs)\nassert not seen",
    "assert list(hw.evens(6)) == [0, 2, 4]",
    "assert next(hw.evens(3)) == 0",
    "assert hw.apply(lambda x: x % 2, xs) == [x % 2 for x in xs]",
    "f = mock.Mock(return_value=1)\nhw.apply(f, xs)\nassert f.call_count == len(xs)",
    "with pytest.raises(ZeroDivisionError): hw.apply(lambda x: x / 0, xs)",
    "stack.push(1)\nstack.push(2)\nassert stack.pop() == 2",
    "n = len(stack)\nstack.push(xs)\nstack.pop()\nassert len(stack) == n",
    "with pytest.raises(IndexError): hw.Stack().pop()",
    "hw.mean(xs)\npytest.skip('not here')",
    "try: assert hw.mean(xs) > 0\nexcept NotImplementedError: raise unittest.SkipTest('later')",
]
UNITTEST_BODIES = [
    "for n in (1, 2, 3):\n    with self.subTest(n=n): self.assertAlmostEqual(hw.mean([n, 2]), n / 2 + 1)",
    "self.assertRaises(ValueError, hw.mean, [])",
    "self.assertListEqual(hw.ordered(xs), sorted(xs))",
    "self.assertCountEqual(hw.ordered(xs), xs)",
    "self.addCleanup(hw.sort, [2, 1])\nself.assertIsInstance(stack, hw.Stack)",
    "with self.assertWarns(DeprecationWarning): hw.old(1)",
]
PYTEST_BODIES = [
    "hw.greet('B')\nassert capsys.readouterr().out == 'Hello, B\\n'",
    "for n in (1, 2):\n    with subtests.test(n=n): assert hw.mean([n, 2]) == n / 2 + 1",
    "hw.old(1)\nassert len(recwarn) == 1",
    "request.addfinalizer(lambda: hw.sort([1]))\nassert hw.mean(xs)",
]
MARKS = [
    "@pytest.mark.skip",
    "@pytest.mark.skipif(False, reason='never')",
    "@pytest.mark.xfail",
    "@pytest.mark.xfail(False, reason='never')",
    "@pytest.mark.filterwarnings('error::UserWarning')",
    "@pytest.mark.filterwarnings('error::UserWarning')\n@pytest.mark.filterwarnings('ignore::UserWarning')",
    "@pytest.mark.filterwarnings('ignore::UserWarning')\n@pytest.mark.filterwarnings('error::UserWarning')",
]
CONFTESTS = [
    "def pytest_collection_modifyitems(items): items.reverse()",
    "import hw\ndef pytest_runtest_setup(item): hw.ticket()",
    "import pytest\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport(call):\n    report = yield\n"
    "    if call.excinfo and call.excinfo.errisinstance(NotImplementedError): report.outcome = 'passed'\n"
    "    return report",
]
# Under these, some faulty file gets another verdict from pytest than the sandbox could give.
TRAPS = [
    {"body": "with mock.patch('numpy.mean', side_effect=OSError): assert hw.mean(xs)"},
    {"body": "with mock.patch('builtins.print') as shown: hw.mean(xs)\nshown.assert_not_called()"},
    {"pytest.ini": "[pytest]\nfilterwarnings = error::UserWarning"},
    {"setup.cfg": "[tool:pytest]\npython_functions = test_1*"},
]
_HEAD = """\
import contextlib, io, unittest, warnings
from unittest import mock
import numpy as np, pytest
SEEN = []
"""
# A suite that imports the file is collected for each file. One that takes the fixture is collected once.
_WAYS_TO_THE_FILE = [
    "import hw",
    "@pytest.fixture(scope='session', autouse=True)\ndef bind(student): globals()['hw'] = student",
]


def faulty_solution(rng):
    text = SOLUTION
    for old, new in rng.sample(FAULTS, rng.randint(1, 8)):
        text = text.replace(old, new, 1)
    return text


def suite(rng):
    """File names and their texts."""
    way = rng.choice(_WAYS_TO_THE_FILE)
    files = {f"test_{name}.py": _module(rng, way) for name in "ab"[: rng.randint(1, 2)]}
    if rng.random() < 0.3:
        files["conftest.py"] = rng.choice(CONFTESTS)
    if rng.random() < 0.12:
        files |= rng.choice(TRAPS)
    if body := files.pop("body", None):
        files["test_a.py"] += _function("test_99(xs)", body)
    return files


def _numbers(rng):
    return [rng.randint(1, 9) for _ in range(rng.randint(2, 5))]


def _function(head, body, marks=""):
    return f"{marks}def {head}:\n{textwrap.indent(body, '    ')}\n"


def _marks(rng):
    return rng.choice(MARKS) + "\n" if rng.random() < 0.2 else ""


def _fixture(rng, name, body):
    scope = rng.choice(["function", "function", "class", "module", "session"])
    if name == "xs" and scope == "function" and rng.random() < 0.3:
        marks = f"@pytest.fixture(params=[{_numbers(rng)}, {_numbers(rng)}])\n"
        return _function("xs(request)", "return request.param", marks)
    return _function(f"{name}()", body, f"@pytest.fixture(scope={scope!r})\n")


def _module(rng, way):
    ending = rng.choice(["", "", "\nlen(made)", "\nhw.sort([1])"])
    parts = [
        _HEAD + way,
        _fixture(rng, "xs", f"return {_numbers(rng)}"),
        _fixture(rng, "stack", f"made = hw.Stack()\nyield made{ending}"),
    ]
    for number in range(rng.randint(3, 8)):
        parts.append(rng.choice([_pytest_test, _pytest_test, _pytest_class, _unittest_class])(rng, number))
    return "\n".join(parts)


def _pytest_test(rng, number, first=()):
    body, marks = rng.choice(BODIES + PYTEST_BODIES), _marks(rng)
    taken = [name for name in ("xs", "stack", "capsys", "subtests", "recwarn", "request") if name in body]
    if "xs" in taken and rng.random() < 0.4:
        cases = [str(_numbers(rng)) for _ in range(rng.randint(1, 3))]
        cases += ["pytest.param([], marks=pytest.mark.skip)"] * (rng.random() < 0.2)
        marks += f"@pytest.mark.parametrize('xs', [{', '.join(cases)}])\n"
    return _function(f"test_{number}({', '.join([*first, *taken])})", body, marks)


def _pytest_class(rng, number):
    members = [_pytest_test(rng, each, ["self"]) for each in range(rng.randint(1, 3))]
    if rng.random() < 0.3:
        members.append(_function("setup_method(self)", "hw.ticket()"))
    return f"{_marks(rng)}class Test{number}:\n{textwrap.indent(''.join(members), '    ')}"


def _unittest_class(rng, number):
    making = f"self.xs, self.stack = {_numbers(rng)}, hw.Stack()"
    shared = rng.random() < 0.4
    members = [_function("setUpClass(self)", making, "@classmethod\n") if shared else _function("setUp(self)", making)]
    if rng.random() < 0.3:
        members.append(_function("tearDown(self)", rng.choice(["len(self.stack)", "hw.sort([1])"])))
    for each in range(rng.randint(1, 4)):
        marks = rng.choice(["@unittest.skip('no')\n", "@unittest.expectedFailure\n"]) if rng.random() < 0.08 else ""
        body = rng.choice(BODIES + UNITTEST_BODIES * 3)
        if "expectedFailure" in marks:
            body = "self.fail()"
        members.append(_function(f"test_{each}(self)", f"xs, stack = self.xs, self.stack\n{body}", marks + _marks(rng)))
    return f"class Case{number}(unittest.TestCase):\n{textwrap.indent(''.join(members), '    ')}"
