"""What one check has given so far: its share of its points, and its metrics."""

import contextlib
import math
import numbers
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any

from grader.isolation.remote.proxies import is_proxy, plain
from grader.judge.comparison.display import show_value

MAX_METRIC_NAME = 100
# So 0.1 is one tenth and 1 / 3 one third, in float32 too, and a sum that misses 1 by a rounding error is 1.
_MAX_DENOMINATOR = 100_000


class ShareTooLarge(ValueError):
    """Always the lab's fault: it would otherwise be the best files that failed."""


@dataclass
class Tally:
    pid: int = field(default_factory=os.getpid)
    share: Fraction | None = None
    reason: str = ""
    survives_failure: bool = False  # As a score from gradescope-utils' `set_score` does.
    metrics: dict[str, float] = field(default_factory=dict)
    private_metrics: dict[str, float] = field(default_factory=dict)
    error: Exception | None = None  # The first value that was refused. It counts even if the check swallows it.

    def set_share(self, earned: object, out_of: float = 1) -> None:
        with self._recording():
            number = _number(earned, "The credit")
            if not math.isfinite(number) or _exact(number) < 0:
                raise ValueError(f"The credit is {number:g}, and must be from 0 to {out_of:g}")
            if _exact(number) > _exact(out_of):
                raise ShareTooLarge(f"The credit is {number:g}, and can be at most {out_of:g}. Cap it with min()")
            self.share = _exact(number) / _exact(out_of) if _exact(out_of) else None

    def set_metric(self, name: object, value: object, *, private: bool = False) -> None:
        """NaN and the infinities leave the metric without a value."""
        with self._recording():
            name, metrics = metric_name(name), self.private_metrics if private else self.metrics
            metrics.pop(name, None)
            if math.isfinite(number := _number(value, f"The metric {name}")):
                metrics[name] = number

    @contextlib.contextmanager
    def _recording(self) -> Iterator[None]:
        if os.getpid() != self.pid:
            raise RuntimeError("A share or a metric cannot be given from a forked process, where it would be lost")
        try:
            yield
        except (TypeError, ValueError) as error:
            self.error = self.error or error
            raise


def metric_name(name: object) -> str:
    if type(name) is not str or not (name.strip() and name.isprintable() and len(name) <= MAX_METRIC_NAME):
        raise ValueError(f"A metric's name must be one line of text, of at most {MAX_METRIC_NAME} characters")
    return name


def _exact(number: float) -> Fraction:
    return Fraction(number).limit_denominator(_MAX_DENOMINATOR)


def _number(given: object, what: str) -> float:
    if (number := as_number(given)) is None:
        raise TypeError(f"{what} must be a number, and is {show_value(given)}")
    return number


def as_number(given: object) -> float | None:
    value: Any = plain(given)
    if not is_proxy(value) and getattr(value, "shape", None) == ():  # A scalar of numpy's or PyTorch's.
        value = value.item()
    if is_proxy(value) or not isinstance(value, numbers.Real | Decimal):
        return None
    try:
        return float(value)
    except OverflowError:
        return math.nan
