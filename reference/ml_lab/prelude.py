"""Replaces chosen draws of Python's `random`, however a file reaches the generator. This file is no secret."""

import contextlib
import random


@contextlib.contextmanager
def prepared(data):
    """`replaced` maps the value of a draw to its new value, so no other seed, such as a demonstration's, is touched.

    Once it has been used, the draw `switch` puts `then` in its place. So one import can meet one seed in two ways.
    """
    real_draw, shortcut = random.Random.random, random.random
    replaced, switch, used = data["replaced"], data.get("switch"), False

    def draw(generator):
        nonlocal replaced, used
        value = real_draw(generator)
        if value in replaced:
            used = True
            return replaced[value]
        if used and value == switch:
            replaced = data["then"]
        return value

    random.Random.random = draw
    random.random = shortcut.__self__.random
    try:
        yield
    finally:
        del random.Random.random
        random.random = shortcut
