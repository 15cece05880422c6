"""Reads a number as a student types it. No message depends on the right answer, so none gives it away."""

import re
import unicodedata
from fractions import Fraction

from grader.course.errors import Invalid

MAX_CHARACTERS = 100

_ALIKE = str.maketrans("−–—‐‒⁄∕÷×·⋅x’٫٪", "-----///****'.%")
_SUPERSCRIPTS = re.compile("[⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
_DIGITS = r"(?:[0-9][0-9., ']*|[.,][0-9]+)"
_NUMBER = re.compile(
    rf"""[=≈~]?\ ?(?P<sign>[+-]?)\ ?
    (?: (?P<whole>[0-9]+)\ (?P<top>[0-9]{{1,2}})/(?P<bottom>[0-9]+)
      | (?P<digits>{_DIGITS})
        (?: \ ?/\ ?(?P<divisor_sign>-?)(?P<divisor>{_DIGITS})
          | (?:e|\ ?\*\ ?10\ ?(?:\^|\*\*))(?P<exponent>[+-]?[0-9]{{1,2}}) )?
    )\ ?(?P<percent>%?)""",
    re.VERBOSE,
)
_PLAIN = re.compile(r"[0-9]*[.,]?[0-9]*")
_GROUPED = re.compile(
    r"[1-9][0-9]{0,2}(?P<mark>[., '])[0-9]{3}(?:(?P=mark)[0-9]{3})*(?P<rest>(?!(?P=mark))[.,][0-9]+)?"
)
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_UNREADABLE = "This cannot be read as one number. Work it out, and write it like 0.25, 1/4, 25% or 2.5e-1."


def read_number(typed: str) -> Fraction:
    found = _NUMBER.fullmatch(_normalised(typed)) if len(typed.strip()) <= MAX_CHARACTERS else None
    if found is None:
        raise Invalid(_UNREADABLE)
    try:
        if found["whole"]:
            number = int(found["whole"]) + Fraction(int(found["top"]), int(found["bottom"]))
        else:
            number = _decimal(found["digits"]) * Fraction(10) ** int(found["exponent"] or 0)
        if found["divisor"]:
            number /= _decimal(found["divisor"]) * (-1 if found["divisor_sign"] else 1)
    except ZeroDivisionError:
        raise Invalid("This divides by zero.") from None
    return number * (-1 if found["sign"] == "-" else 1) / (100 if found["percent"] else 1)


def _normalised(typed: str) -> str:
    # NFKC alone would turn 10² into 102, and 1½ into 11/2.
    text = _VULGAR_FRACTION.sub(r" \g<0>", _SUPERSCRIPTS.sub(r"^\g<0>", typed))
    text = unicodedata.normalize("NFKC", text).lower().translate(_ALIKE)
    visible = (str(unicodedata.decimal(each, each)) for each in text if unicodedata.category(each) != "Cf")
    return " ".join("".join(visible).split())


def _decimal(digits: str) -> Fraction:
    """A lone point is a decimal point, as in the questions. A lone comma is one too, unless it may mark thousands."""
    digits = digits.strip()
    if _THOUSANDS_OR_DECIMAL.fullmatch(digits):
        raise Invalid(
            f"{digits} can be read in two ways. Write {digits.replace(',', '.')} or {digits.replace(',', '')}."
        )
    if not _PLAIN.fullmatch(digits):
        grouped = _GROUPED.fullmatch(digits)
        if grouped is None:
            raise Invalid(_UNREADABLE)
        digits = digits.replace(grouped["mark"], "")
    return Fraction(digits.replace(",", "."))
