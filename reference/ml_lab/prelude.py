"""Replaces chosen draws of Python's `random`, however a file reaches the generator. This file is no secret."""

import contextlib
import random


@contextlib.contextmanager
def prepared(replaced):
    """`replaced` maps a draw's number, counted for each generator from its last seeding, to its new value."""
    real_draw, real_seed = random.Random.random, random.Random.seed
    shortcuts = random.random, random.seed
    shared = random.seed.__self__

    def draw(generator):
        number = getattr(generator, "draws_made", 0)
        generator.draws_made = number + 1
        return replaced.get(number, real_draw(generator))

    def seed(generator, *args, **kwargs):
        generator.draws_made = 0
        return real_seed(generator, *args, **kwargs)

    random.Random.random, random.Random.seed = draw, seed
    random.random, random.seed = shared.random, shared.seed
    try:
        yield
    finally:
        del random.Random.random
        random.Random.seed = real_seed
        random.random, random.seed = shortcuts
