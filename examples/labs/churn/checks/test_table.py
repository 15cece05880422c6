from churn_inputs import customers

from grader.lab import assert_pure, points


@points(20)
def test_split(student, rng):
    """The rows are split at the cutoff"""
    tables = [customers(rng, 3), customers(rng, 41)]
    # With an odd number of rows, one customer joined on the very day of the median.
    assert_pure(student.split_by_date, [(table, table["joined"].median()) for table in tables])
