import datetime
import json
import math
import random
import warnings
from collections import Counter, defaultdict, namedtuple
from decimal import Decimal
from fractions import Fraction

import numpy as np

VERSION = (1, 2)
UNITS = {"km": 1000, "cm": 0.01}
Summary = namedtuple("Summary", "low high")


class StockError(Exception):
    pass


class OutOfStock(StockError, LookupError):
    def __init__(self, item, wanted):
        super().__init__(f"no {wanted} of {item}")
        self.item = item


def mean(values):
    if not values:
        raise ValueError("empty", 0)
    return sum(values) / len(values)


def lookup(table, key):
    return table[key]


def take(stock, item, count=1):
    if stock.get(item, 0) < count:
        raise OutOfStock(item, count)
    stock[item] -= count


def summarise(values):
    return Summary(min(values), max(values))


def vowels(text):
    return {letter for letter in text if letter in "aeiou"}


def checksum(data):
    return bytes([sum(data) % 256])


def squares(count):
    return {number: number**2 for number in range(count)}


def factorial(number):
    return math.factorial(number)


def next_monday(day):
    return day + datetime.timedelta(days=7 - day.weekday())


def tally(words):
    return Counter(words)


def by_length(words):
    groups = defaultdict(list)
    for word in words:
        groups[len(word)].append(word)
    return groups


def exact(numerator, denominator):
    return Fraction(numerator, denominator), Decimal(numerator) / 4, complex(numerator, denominator)


def parse(text):
    return json.loads(text)


def invert(matrix):
    return np.linalg.inv(matrix)


def sort_rows(rows):
    for row in rows:
        row.sort()
    rows.sort()
    return rows


def centre(array):
    array -= array.mean()


def greet(name):
    """Print a greeting."""
    print(f"Hello, {name}!")


def grid(size):
    return [[0] * size for _ in range(size)]


def sigmoid(z):
    return np.exp(-np.logaddexp(0, -z))


def old_mean(values, weights=None):
    warnings.warn("use mean", DeprecationWarning, stacklevel=2)
    return mean(values)


def roll():
    return random.randrange(10**6), np.random.randint(10**6)


def noise(generator, dtype):
    return generator.normal(size=2).astype(dtype)
