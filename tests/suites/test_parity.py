"""Suites in the usual styles give the same passes and failures through the sandbox as under plain pytest."""

import shutil
import subprocess
import sys
from pathlib import Path

import junitparser
import pytest

from grader.judge.labs import Lab
from tests.support.judging import edited

SAMPLES = Path(__file__).parent / "samples"

# Each wrong solution makes several independent edits, so that one run of each kind covers many rows.
SOLUTIONS = {
    "basics": [
        [],
        [
            ('ValueError("empty", 0)', 'UnicodeError("empty", 0)'),
            ("return table[key]", "return table.get(key)"),
            ("VERSION = (1, 2)", "VERSION = [1, 2]"),
            ("(StockError, LookupError)", "(LookupError)"),
            ('{letter for letter in text if letter in "aeiou"}', '[letter for letter in text if letter in "aeiou"]'),
            ("number: number**2", "str(number): number**2"),
            ("math.factorial(number)", "math.factorial(number) + 1"),
            ("    rows.sort()\n    return rows", "    return sorted(rows)"),
            ("array -= array.mean()", "array = array - array.mean()"),
        ],
        [
            ("sum(values) / len(values)", "sum(values) // len(values)"),
            ('ValueError("empty", 0)', 'ValueError("empty")'),
            ("self.item = item", "self.name = item"),
            ("stock[item] -= count", "stock = {**stock, item: 0}"),
            ("    return Summary(", "    values.sort()\n    return Summary("),
            ("bytes([sum(data) % 256])", "chr(sum(data) % 256)"),
            ("7 - day.weekday()", "6 - day.weekday()"),
            ("return Counter(words)", "return dict(Counter(words))"),
            ('    """Print a greeting."""\n    print(', "    return ("),
            ("[[0] * size for _ in range(size)]", "[[0] * size] * size"),
            ("np.exp(-np.logaddexp(0, -z))", "1 / (1 + np.exp(-z))"),
            ('    warnings.warn("use mean", DeprecationWarning, stacklevel=2)\n', ""),
            ("weights=None", "weights=()"),
            ("random.randrange(10**6)", "random.Random().randrange(10**6)"),
            (".astype(dtype)", ""),
            ("return json.loads(text)", "raise ValueError(text)"),
        ],
    ],
    "objects": [
        [],
        [
            ("        return self\n\n    def pop", "\n    def pop"),
            ("yield from reversed(self.items)", "yield from self.items"),
            ("return self.items[-1]", "return self.items[0]"),
            ("def __rmul__", "def times"),
            ("return max(vectors)", "return max(vectors) * 1"),
            ("class SmallStack(Stack)", "class SmallStack"),
            ("GREEN = 2", "BLUE = 2"),
        ],
        [
            ("raise IndexError(", "raise KeyError("),
            ("def __len__", "def size"),
            ("Stack.made += 1", "self.made = 1"),
            ("return kind is KeyError", "return False"),
            ("@dataclass(frozen=True)", "@dataclass(unsafe_hash=True)"),
            ("abs(self) < abs(other)", "abs(self) > abs(other)"),
            ('f"({self.x}, {self.y})"', 'f"{self.x} {self.y}"'),
            ("sum(self.values())", "len(self)"),
        ],
    ],
    "functional": [
        [],
        [
            ("(step + 0.5)", "step"),
            ("outer(inner(value))", "inner(outer(value))"),
            ("except OSError", "except KeyError"),
            ("if argument not in known", "if True"),
            ("number = 0\n", "number = -1\n"),
        ],
    ],
}
CASES = [(name, number) for name, solutions in SOLUTIONS.items() for number in range(len(solutions))]


def under_plain_pytest(lab, text, folder):
    shutil.copytree(lab.path, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("lab.toml", "__pycache__"))
    (folder / "homework.py").write_text(text)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--tb=no", "--junitxml=results.xml"]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)
    (suite,) = junitparser.JUnitXml.fromfile(str(folder / "results.xml"))
    return [(case.name.removeprefix("test_").partition("[")[0], case.is_passed) for case in suite]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "number"), CASES)
def test_same_verdicts(slot, tmp_path, name, number):
    lab = Lab.load(SAMPLES / name)
    edits = SOLUTIONS[name][number]
    file = edited(lab.solution, *edits)
    expected = under_plain_pytest(lab, file.text, tmp_path)

    report = slot.grade(lab, file, seed=1)

    assert report.fault is None
    assert [(check.id.rpartition(".")[2].partition("[")[0], check.passed) for check in report.checks()] == expected
    failures = sum(not passed for _, passed in expected)
    assert failures >= len(edits) if edits else failures == 0
