"""Replaces chosen draws of Python's `random`, however a file reaches the generator. This file is no secret."""

import contextlib
import random


@contextlib.contextmanager
def prepared(replaced):
    """`replaced` maps the value of a draw to its new value, so no other seed, such as a demonstration's, is touched."""
    real_draw, shortcut = random.Random.random, random.random

    def draw(generator):
        value = real_draw(generator)
        return replaced.get(value, value)

    random.Random.random = draw
    random.random = shortcut.__self__.random
    try:
        yield
    finally:
        del random.Random.random
        random.random = shortcut
