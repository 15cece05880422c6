"""A student's files as top-level statements, and what came of running them. Both sides of the channel use these."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass
class Statement:
    line: int  # Here and below, lines are counted through all the files. The code's own are those of its file.
    code: bytes  # Marshalled. The judge only passes it on, so the file is compiled once for all its children.
    binds: list[str]  # The names that it defines, or stores into.
    instant: bool  # It calls nothing, like a plain `def`, so it needs no time limit of its own.
    catches: bool = False  # A `try`, which may have a fallback for an import that fails.
    is_definition: bool = False  # An import, a `def`, a class, or an assignment without a call.
    needed: bool = False  # Whether it might affect what is graded. In doubt, it does.
    needed_by: list[str] = field(default_factory=list)  # The graded names whose code mentions what it binds.


@dataclass
class BrokenCell:
    line: int
    error: str
    binds: list[str]  # As far as its text shows.
    graded: bool = False  # What is graded cannot do without it.
    path: str = ""


@dataclass
class File:
    path: str
    first_line: int
    start: int  # The number of its first statement.
    count: int
    lazy_imports: list[str]  # The modules that its functions import, some with leading dots.
    needed_imports: list[str]  # Likewise, those that its graded code imports with no fallback.


@dataclass
class Program:
    python: str  # The version that compiled it, such as "3.11".
    statements: list[Statement]
    broken: list[BrokenCell]
    files: list[File]


@dataclass
class Failure:
    """Why a statement did not run to its end."""

    position: int  # Among the statements of the program.
    line: int | None
    kind: Literal["raised", "input", "package", "exit", "memory"]
    error: str


@dataclass
class Namespace:
    lines: dict[str, int | None]  # Each of the module's names, with its first line if it is a plain function.
    uncallable: dict[str, str]  # The type of each value that cannot be called.
    error: str = ""  # Why the module could not be imported.
    line: int | None = None


@dataclass
class Step:
    """What a child says in the course of an import."""

    number: int | None  # The statement that it is about to start, or to go on with.
    failures: list[Failure]  # Since the last step.
    namespaces: dict[str, Namespace] | None  # By the module's name, once the import has ended.
