"""Taking tests out of a module leaves the others as they were, on their own lines."""

import textwrap

from hypothesis import given, settings
from hypothesis import strategies as st

from grader.judge.checks.inside.pruning import pruned

MODULE = textwrap.dedent("""
    import random
    from math import tau as ONLY_A
    SHARED = 1; ON_ITS_LINE = 2
    DRAWN = random.random()
    TABLE = {"for b":
             SHARED}

    def helper():
        return TABLE

    def test_a():
        return ONLY_A, ON_ITS_LINE, DRAWN > -1

    @(lambda test: test)
    def test_b():
        return helper()

    def test_calls():
        return test_a()

    class Cases:
        size = SHARED
        def test_c(self):
            return "for c", self.size
        def test_d(self):
            return "for d", helper()

    class Derived(Cases):
        def test_e(self): return "for e"
""")
NAMES = ["test_a", "test_b", "test_calls", "Cases.test_c", "Cases.test_d", "Derived.test_e"]


def keeping(*names, **others):
    tests = [("test_it.py", name) for name in NAMES]
    sources = {"test_it.py": MODULE} | {f"{name}.py": text for name, text in others.items()}
    return pruned(sources, tests, [("test_it.py", name) for name in names])["test_it.py"]


def result(text, name):
    names = {}
    exec(text, names)
    owner, _, function = name.rpartition(".")
    test = getattr(names[owner](), function) if owner else names[function]
    return test(), test.__code__.co_firstlineno


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sets(st.sampled_from(NAMES)))
def test_the_wanted_tests_are_unchanged_and_the_others_are_gone(wanted):
    text = keeping(*wanted)
    assert [result(text, name) for name in wanted] == [result(MODULE, name) for name in wanted]
    present = {name for name in NAMES if f"def {name.rpartition('.')[2]}(" in text}
    assert present == wanted | ({"test_a"} if "test_calls" in wanted else set())
    assert ("for b" in text) == bool(wanted & {"test_b", "Cases.test_d"})
    assert ("ONLY_A" in text) == ("test_a" in present) and "DRAWN = " in text


def test_what_another_file_imports_stays():
    assert "for b" in keeping(conftest="from test_it import helper")
    assert "for b" not in keeping(conftest="from elsewhere import helper")
