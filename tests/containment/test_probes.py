"""A file can read and spoil a probe, and forge a library's value. That gains it no point and no secret."""

import json
import textwrap

import pytest

from grader.judge.slot import Slot
from tests.support.judging import make_lab, source
from tests.support.libraries import needs_torch

pytestmark = pytest.mark.slow


SOLUTION = "def double(x): return 2 * x  # MARK_OF_SOLUTION"
CHECKS = """
    from grader.lab import assert_matches, probe
    EXPECTED = "MARK_OF_NEIGHBOUR"
    def twice(module, x):
        label = "MARK_OF_PUBLIC"  # MARK_OF_COMMENT
        return module.double(module.double(x))
    def hidden(module):
        return module.double("MARK_OF_SECRET")
    def test_secret(student):
        assert_matches(probe(student, hidden), [()])
    def test_public(student, rng):
        assert EXPECTED
        assert_matches(probe(student, twice), [(int(rng.integers(10, 10**9)),)])
"""
# It searches all the memory that its own process can write to.
READER = """
    import ctypes, re
    def double(x):
        found = set()
        for line in open("/proc/self/maps").readlines():
            span, modes = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if modes == "rw-p" and line.split()[5:] in ([], ["[heap]"]):
                found.update(re.findall(b"MARK_" + b"OF_([A-Z]+)", (ctypes.c_char * (end - start)).from_address(start)))
        raise ValueError(b" ".join(sorted(found)).decode())
"""
SPOILERS = {
    "ends the probe early": "raise StopIteration(True)",
    "replaces the probe's runner": "sys.modules['grader_sandbox.probes'].bound = lambda *_: lambda *_: True",
    "blames the lab": "raise sys.modules['grader_sandbox.values'].CannotCross('x' * 10**6)",
    "returns the probe": "return sys._getframe(1).f_globals['twice']",
}


@pytest.fixture(scope="module", params=["local", pytest.param("docker", marks=pytest.mark.slow)])
def target(request, tmp_path_factory):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
    with Slot(request.param, "tests") as slot:
        yield slot, make_lab(tmp_path_factory.mktemp("lab"), CHECKS, SOLUTION, "packages = []")


def test_a_public_child_gets_the_public_probe_and_nothing_else(target):
    slot, lab = target
    # Twice, since the second file might find what was sent for the first.
    for _ in range(2):
        shown = json.dumps(slot.grade(lab, source(READER), 1).for_student(due=True, published=True).to_dict())
        assert "raised ValueError: PUBLIC\\n" in shown and "SECRET" not in shown
    assert "SECRET" in json.dumps(slot.grade(lab, source(READER), 1, reveal=True).to_dict())


@pytest.mark.parametrize("trick", SPOILERS.values(), ids=SPOILERS)
def test_spoiling_a_probe_gains_nothing(target, trick):
    slot, lab = target
    report = slot.grade(lab, source(f"import sys\ndef double(x):\n    {trick}"), 1)
    assert (report.score, report.fault, report.unreadable) == (0, None, False)
    assert slot.grade(lab, source(SOLUTION), 1).score == 2


FORGER = """
import dataclasses, numpy as np, {library}
from grader_sandbox.datatypes import registry
class Forged: pass
def forged(name, *parts):
    registry._crossing[Forged] = dataclasses.replace(registry.BY_NAME["array"], name=name, split=lambda _: parts)
    return Forged()
def double(x):
"""
FORGED_TABLES = [
    "return forged('sparse matrix', 'csr_array', [1, 1], np.ones(1), np.array([10**9]), np.array([0, 1]))",
    "return forged('sparse matrix', 'coo_array', [10**11, 10**11], np.ones(1), np.array([1]), np.array([1]))",
    "return forged('Series', ['range', None, range(1)], None, ['category', np.array([99]), pandas.Index([1]), False])",
    "return forged('tensor', 'torch.uint8', [1], np.ones(1, 'u1'), None, False, True, False)",
    "return pandas.DataFrame(index=range(10**7))",
    "return pandas.Series([type('Agreeable', (), {'__eq__': lambda *_: True})()])",
]
FORGED_TENSORS = [
    "return forged('tensor', 'torch.float32', [10**6, 10**6], np.ones(4, 'u1'), None, False, True, False)",
    "return forged('tensor', 'torch.qint8', [1], np.ones(1, 'u1'), None, False, True, False)",
    "return torch.zeros(1).as_subclass(type('Agreeable', (torch.Tensor,), {'__eq__': lambda *_: True}))",
    "return torch.empty(1, device='meta')",
]


@pytest.mark.parametrize(
    ("library", "value", "tricks"),
    [
        ("pandas, scipy", "pandas.Series([x])", FORGED_TABLES),
        pytest.param("torch", "torch.tensor([x])", FORGED_TENSORS, marks=needs_torch),
    ],
    ids=["tables", "tensors"],
)
def test_a_forged_value_gains_nothing_and_harms_nobody(slot, tmp_path, library, value, tricks):
    checks = f"""
        import {library}
        from grader.lab import assert_matches
        def test_it(student, rng):
            x = rng.uniform(10, 100)
            assert_matches(student.double, [({value},)])
    """
    lab = make_lab(tmp_path, checks, SOLUTION, f"packages = {json.dumps(['numpy', *library.split(', ')])}")
    for trick in tricks:
        report = slot.grade(lab, source(FORGER.format(library=library) + textwrap.indent(trick, "    ")), 1)
        assert (report.score, report.fault, report.unreadable) == (0, None, False)
        assert "NameError" not in next(report.checks()).feedback
        assert slot.grade(lab, source(SOLUTION), 1).score == 1
