"""What the PyTorch example imports from `grader.lab`, in one process with no sandbox, for plain pytest to run."""

import functools

import numpy as np
import pytest
import solution
import submission
import torch


@pytest.fixture
def student():
    return submission


@pytest.fixture
def rng():
    return np.random.default_rng()


def points(_):
    return lambda check: check


requires = points


def probe(module, function):
    return functools.partial(function, module)


def assert_matches(function, cases):
    is_probe = isinstance(function, functools.partial)
    reference = probe(solution, function.func) if is_probe else getattr(solution, function.__name__)
    for case in cases:
        torch.testing.assert_close(function(*case), reference(*case))


assert_pure = assert_matches
