"""What the judge and a child say to each other about inside tests. On the wire each is the dict of its fields."""

from dataclasses import dataclass, field
from typing import Literal

Origin = Literal["own", "imported", "module"]


@dataclass
class Start:
    files: dict[str, bytes]
    tests: list[str]  # The files to collect.
    options: list[str]
    main: str  # The module that tests get as `student`.
    expected: dict[str, dict[str, Origin]]  # For each module that holds the student's code, the solution's names.
    patched: list[str]  # The names that the suite itself replaces.
    shared_seed: int


@dataclass
class Run:
    test: str  # pytest's node id.
    case: int  # Among the cases of its function, for when their ids depend on the student's values.
    following: tuple[str, int] | None  # The next test, whose fixtures are kept.
    seed: int


@dataclass
class Error:
    kind: Literal["assertion", "exception", "time", "skip", "missing"]
    text: str  # pytest's explanation, or for "missing" the name, whose module is then in `names`.
    builtin: str = "Exception"  # The nearest built-in class.
    line: int | None = None  # The student's innermost.
    names: list[str] = field(default_factory=list)  # The student's outermost function, or else what the test names.


@dataclass
class Step:
    """`collecting` comes before each file, so that it has its own time limit. After `lost`, pytest cannot go on."""

    event: Literal["collecting", "collected", "passed", "failed", "xfailed", "lost"]
    path: str = ""
    error: Error | None = None
    score: float | None = None  # What the test gave gradescope-utils' `set_score`.
    value: float | None = None  # And its `set_leaderboard_value`.
    tampering: list[str] = field(default_factory=list)
    token: str = ""  # That of the request, which a result that the student's code writes to the channel lacks.
