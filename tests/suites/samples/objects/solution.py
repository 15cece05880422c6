import enum
import functools
from dataclasses import dataclass


class Colour(enum.Enum):
    RED = 1
    GREEN = 2


class Stack:
    made = 0

    def __init__(self, items=()):
        Stack.made += 1
        self.items = list(items)

    @classmethod
    def of(cls, *items):
        return cls(items)

    @property
    def top(self):
        return self.items[-1]

    def push(self, item):
        self.items.append(item)
        return self

    def pop(self):
        if not self.items:
            raise IndexError("pop from an empty stack")
        return self.items.pop()

    def __len__(self):
        return len(self.items)

    def __iter__(self):
        yield from reversed(self.items)

    def __contains__(self, item):
        return item in self.items

    def __getitem__(self, index):
        return self.items[index]

    def __enter__(self):
        return self

    def __exit__(self, kind, error, trace):
        self.items.clear()
        return kind is KeyError


class SmallStack(Stack):
    pass


@functools.total_ordering
@dataclass(frozen=True)
class Vector:
    x: float
    y: float

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y) if isinstance(other, Vector) else NotImplemented

    def __radd__(self, other):
        return self if other == 0 else NotImplemented

    def __mul__(self, factor):
        return Vector(self.x * factor, self.y * factor)

    def __rmul__(self, factor):
        return self * factor

    def __sub__(self, other):
        return self + -other

    def __neg__(self):
        return self * -1

    def __abs__(self):
        return (self.x**2 + self.y**2) ** 0.5

    def __lt__(self, other):
        return abs(self) < abs(other)

    def __str__(self):
        return f"({self.x}, {self.y})"


class Inventory(dict):
    def total(self):
        return sum(self.values())


ORIGIN = Vector(0, 0)


def longest(vectors):
    return max(vectors)


def by_sign(vectors):
    return {"right": [v for v in vectors if v.x > 0], "left": {v for v in vectors if v.x <= 0}}
