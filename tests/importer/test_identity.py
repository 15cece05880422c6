"""Which tests an import takes to be about the identity of results."""

import numpy as np
import pytest

from grader.judge.importer.identity import identity_question


def two_results(make):
    assert make() is not make()


def two_attributes(self, a, b):
    self.assertIsNot(a.table, b.table)


def by_id(a, b):
    assert id(a) != id(b)


def memory(a, b):
    assert not np.shares_memory(a, b)


def crosses(scale, x):
    assert scale(x) is not x
    assert scale(x) is not None
    assert type(scale(x)) is not list


@pytest.mark.parametrize(
    ("test", "question"),
    [
        (two_results, "make() is not make()"),
        (two_attributes, "a.table is not b.table"),
        (by_id, "a is not b"),
        (memory, "shares_memory"),
        (crosses, ""),
        (len, ""),
    ],
)
def test_only_what_a_copy_would_hide_is_found(test, question):
    assert identity_question(test) == question
