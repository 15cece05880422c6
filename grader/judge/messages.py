"""What a slot and its judge processes say to each other."""

import msgspec

from grader.judge.intake import Source
from grader.judge.report import Report


class Start(msgspec.Struct, tag=True):
    folder: str
    sandbox: str
    instance: str
    guards_off: list[str]


class Warm(msgspec.Struct, tag=True):
    pass


class Grade(msgspec.Struct, tag=True):
    source: Source
    seed: str  # As text, since `--seed` may be any integer.
    reveal: bool


class Close(msgspec.Struct, tag=True):
    pass


class Response(msgspec.Struct):
    report: Report | None = None
    fault: str = ""


Request = Warm | Grade | Close
