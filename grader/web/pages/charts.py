"""Places a curve's points in the frame that `submission/curve.html` draws. A student's code chose the numbers."""

import math
from dataclasses import dataclass

from grader.judge.report import Curve

_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 408, 10, 170
_MAX_POINTS = 400
_MAX_VALUE = 1e300  # So that the distance between two values is finite.


@dataclass(frozen=True)
class Plot:
    lines: dict[str, list[str]]  # For each series, SVG points for each stretch that has no gap.
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def plot(curve: Curve) -> Plot:
    drawn = [value for series in curve.series.values() for value in series if _can_draw(value)]
    low, high = min(drawn, default=0.0), max(drawn, default=0.0)
    span = high - low or abs(low) or 1.0
    last = max([1, *(len(series) - 1 for series in curve.series.values())])

    def x(index: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * index / last, 1)

    def y(share: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * share, 1)

    lines = {}
    for name, series in curve.series.items():
        step = math.ceil(len(series) / _MAX_POINTS) or 1
        kept = [*range(0, len(series) - 1, step), len(series) - 1] if series else []
        points = (f"{x(i)},{y((series[i] - low) / span)}" if _can_draw(series[i]) else "|" for i in kept)
        lines[name] = [stretch.strip() for stretch in " ".join(points).split("|") if stretch.strip()]
    return Plot(
        lines,
        [(x(index), str(index)) for index in sorted({0, last // 2, last})],
        [(y(share), f"{low + span * share:.3g}") for share in (0, 0.25, 0.5, 0.75, 1)],
    )


def _can_draw(value: float) -> bool:
    return abs(value) < _MAX_VALUE
