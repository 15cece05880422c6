import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.course.submissions.large_notebooks import as_notebook, without_outputs
from grader.errors import Refused
from grader.judge.intake import MAX_CODE_BYTES, read_source
from tests.support.course_lab import notebook_of_size

PIECES = st.sampled_from(["def fit():", "class Net:", "x = 'é'", " ", "\n", "\r\n", "\r", "\f", "\u2028", "%time"])
CELLS = st.fixed_dictionaries(
    {"cell_type": st.sampled_from(["code", "markdown", "raw"]), "source": st.lists(PIECES, max_size=6).map("".join)}
)


@given(st.lists(CELLS, min_size=1, max_size=6))
def test_the_small_notebook_reads_as_the_large_one(cells):
    source = None
    with suppress(Refused):
        source = read_source(json.dumps({"nbformat": 4, "cells": cells}).encode())
    assert source is None or read_source(as_notebook(source)) == source


@pytest.mark.slow
def test_a_large_notebook_loses_its_outputs_or_is_refused_with_the_reason():
    notebook = notebook_of_size(b"x = 1", 2 * MAX_CODE_BYTES)
    small = without_outputs(notebook)
    assert (len(small) < 100, read_source(small)) == (True, read_source(notebook))
    with pytest.raises(Refused, match="damaged or cut off"):
        without_outputs(notebook[:-10])
