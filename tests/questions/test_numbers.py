import contextlib
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.course.errors import Invalid
from grader.course.questions.numbers import read_number
from grader.questions import Number

HALVES = """
    1/2 | 0.5 | 0,5 | .5 | ,5 | 50% | 50 % | 50,0% | 5e-1 | 5E-01 | 5,0e−1 | +0.5 | 0.500 | 0,500 | 00.5 | 1 / 2 | ½
    | 1⁄2 | 1÷2 | 0.25/0.5 | -1/-2 | 5×10^-1 | 5*10**-1 | 5·10⁻¹ | 5 x 10^-1 | =0.5 | ≈ 0.5 | ０．５ | ٠٫٥ | 50％
"""


@pytest.mark.parametrize("typed", [*HALVES.split("|"), "\u00a00.5\u200b", "\ufeff0.5\r\n", "50\u202f%"])
def test_each_spelling_of_a_half(typed):
    assert read_number(typed) == Fraction(1, 2)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((typed, "-0.5") for typed in ("-0.5", "−0.5", "–0,5", "- .5", "-1/2", "1/−2", "−50%", "-½")),
        *((typed, "1234.5") for typed in ("1,234.5", "1.234,5", "1 234,5", "1\u202f234.5", "1’234.5", "1234,500")),
        *((typed, "1234567") for typed in ("1,234,567", "1.234.567", "1 234 567")),
        *((typed, "-1.5") for typed in ("-1½", "-1 1/2", "-3/2")),
        ("1.234", "1.234"),
        ("5.", "5"),
        ("-0", "0"),
    ],
)
def test_signs_groups_and_mixed_numbers(typed, meant):
    assert read_number(typed) == Fraction(meant)


UNREADABLE = """
    ln 2 | nan | inf | 1/2/3 | 0.5.1 | 0, 5 | 0 5 | 1,23,4 | (0.5) | 0.5- | --1 | 10² | 1+1 | 1_0 | 0x10 | % | . | 1e
    | 1e999999999 | $0.5 | 0.5 0.5 | 1,234,5 | 0.5%% | 1 000/2 000/3
"""


@pytest.mark.parametrize("typed", [*UNREADABLE.split("|"), "", "9" * 5000])
def test_what_is_not_one_number_is_never_guessed(typed):
    with pytest.raises(Invalid, match="cannot be read as one number"):
        read_number(typed)


def test_a_comma_that_may_mark_thousands_gets_both_readings():
    with pytest.raises(Invalid, match=r"Write 1\.234 or 1234\."):
        read_number("-1,234")


def test_division_by_zero():
    with pytest.raises(Invalid, match="divides by zero"):
        read_number("1/0")


@given(st.text("0123456789.,' /%e-+*^½²x", max_size=12) | st.text(max_size=8))
def test_any_text_is_read_or_refused(typed):
    with contextlib.suppress(Invalid):
        float(read_number(typed))


@given(
    st.integers(-(10**12), 10**12).map(lambda n: n / 7e6), st.sampled_from(["{:.3f}", "{:.9e}", "{:,.4f}", "{:.1%}"])
)
def test_a_rounded_right_answer_is_right(answer, style):
    assert Number("x", "", answer).accepts(read_number(style.format(answer)))


def test_the_tolerance_includes_its_ends_whatever_the_floats_do():
    part = Number("x", "", 0.1 + 0.2)
    assert [part.accepts(read_number(typed)) for typed in ("0.2989", "0.299", "0.301", "0.3011")] == [0, 1, 1, 0]
