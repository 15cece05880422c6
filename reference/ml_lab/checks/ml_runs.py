"""Runs of the student's `experiment` on chosen held-out examples. A correct file needs only the first four."""

import contextlib
import dataclasses
import math
import random
from functools import cached_property

import numpy as np
from ml_held_out import FIRST_DRAW, Layout, easy_examples, hard_examples

from grader.lab import Tolerance, fresh, run_both, start_both

TRAINED = Tolerance(1e-6, 1e-6)
NOTE = "with the held-out examples replaced"


class Runs:
    def __init__(self, student, reference, rng):
        self._student, self._rng = student, rng
        self.seed, features = _choose_seed(reference, rng)
        self._real = reference.experiment(self.seed)
        self.layout = Layout(self.seed, features, self._real["weights"])
        self.hard, self.easy = hard_examples(rng), easy_examples(rng)
        self._made = {}
        self._replaced = [self.layout.replacing(examples) for examples in (self.hard, self.easy)]
        data = {"replaced": self._replaced[0], "switch": random.Random(0).random(), "then": self._replaced[1]}
        # 0 is the seed that `seed or default` gets wrong.
        cases = [(self.seed,), (0,), (self.seed,)]
        expected = [self._expected(self.hard), reference.experiment(0), self._expected(self.easy)]
        self._started = start_both("experiment", cases, data, NOTE, expected=expected)

    def _expected(self, examples):
        """The reference's result, without training it again on the same rows."""
        return self._real | self.layout.scores(examples, self._real["weights"])

    @cached_property
    def default(self):
        return run_both(self._student.experiment, [()])[0]

    @cached_property
    def seeded(self):
        return dataclasses.replace(self._started()[1], prelude=None, note="")

    @cached_property
    def screening(self):
        """The hard and the easy examples in one import. A file that caches its data sees the hard ones twice."""
        pairs = zip(self._started()[::2], self._replaced, strict=True)
        return [dataclasses.replace(call, prelude={"replaced": replaced}) for call, replaced in pairs]

    @cached_property
    def twice(self):
        return run_both(self._student.experiment, [(0,), (0,)])

    @cached_property
    def real(self):
        return run_both(self._student.experiment, [(self.seed,)])[0]

    @cached_property
    def shuffled(self):
        module = fresh({"replaced": self.layout.shuffling_training(self._rng)})
        return run_both(module.experiment, [(self.seed,)])[0]

    def on(self, examples, splits=tuple(FIRST_DRAW)):
        """In a new import, with the named splits replaced. Only a run that replaces both is fit for feedback."""
        key = (splits, *(column.tobytes() for column in examples))
        if key not in self._made:
            data = {"replaced": self.layout.replacing(examples, splits)}
            wait = start_both("experiment", [(self.seed,)], data, NOTE, expected=[self._expected(examples)])
            (self._made[key],) = wait()
        return self._made[key]


def _choose_seed(reference, rng):
    """With exactly half of the training labels positive, a threshold set from their share would pass for 0.5."""
    while True:
        seed = -int(rng.integers(2**33, 2**34))
        features, labels = reference.draw_examples(seed)
        if labels[:108].mean() != 0.5:
            return seed, features


def reported(run, key):
    """A part of the result, as numbers. A run that raised, or has no such part, gives nan: it is no evidence."""
    shape = np.shape(run.expected[key])
    with contextlib.suppress(Exception):
        return np.array(run.part(run.value, key), float).reshape(shape)
    return np.full(shape, math.nan)


def differ(one, other, key):
    first, second = reported(one, key), reported(other, key)
    return bool((np.abs(first - second) > 1e-9 * (1 + np.abs(second))).any())
