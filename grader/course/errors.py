"""Why a request is refused. The message is for people and the code for programs; the web layer picks the status."""

import math
from datetime import timedelta

from grader.errors import Refused


class CourseError(Refused):
    code = "invalid"

    def __init__(self, message: str, code: str | None = None, *, field: str | None = None) -> None:
        """`field` names the input that is at fault, for a page to mark."""
        super().__init__(message)
        self.field = field
        self.code = code or self.code


class Invalid(CourseError):
    pass


class NotSignedIn(CourseError):
    code = "not_signed_in"


class Forbidden(CourseError):
    code = "forbidden"


class NotFound(CourseError):
    code = "not_found"


class Conflict(CourseError):
    code = "conflict"


class TooLarge(CourseError):
    code = "too_large"


class TooOften(CourseError):
    code = "rate_limited"

    def __init__(self, message: str, wait: timedelta) -> None:
        self.retry_after = max(1, math.ceil(wait.total_seconds()))
        super().__init__(f"{message} Try again in {math.ceil(self.retry_after / 60)} min.")
