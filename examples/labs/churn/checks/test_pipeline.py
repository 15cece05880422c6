import numpy as np
import scipy.sparse
from churn_inputs import FEATURES, customers
from sklearn.pipeline import Pipeline

from grader.lab import assert_matches, points, probe


def model_form(module, x, y):
    """What make_model() returns, and its last step fitted on x and y"""
    model = module.make_model()
    return {
        "is a Pipeline": isinstance(model, Pipeline),
        "is new each time": model is not module.make_model(),
        "last step": repr(model[-1]),
        "its probabilities": model[-1].fit(x, y).predict_proba(x),
    }


def features(module, train, rows):
    """make_model()[:-1].fit(train).transform(rows)"""
    result = module.make_model()[:-1].fit(train).transform(rows)
    return result.toarray() if scipy.sparse.issparse(result) else np.asarray(result)


@points(10)
def test_form(student, rng):
    """make_model gives a new Pipeline that ends in logistic regression"""
    assert_matches(probe(student, model_form), [(rng.normal(size=(4, 2)).round(2), [0, 1, 1, 0])])


@points(20)
def test_features(student, rng):
    """Numbers are filled in and standardised, and plans are one-hot"""
    cases = [(customers(rng, count)[FEATURES], customers(rng, 3)[FEATURES]) for count in (4, 40)]
    assert_matches(probe(student, features), cases)


@points(10)
def test_unknown_plan(student, rng):
    """An unknown plan gives zeros"""
    rows = customers(rng, 3).assign(plan=["pro", "family", "basic"])
    assert_matches(probe(student, features), [(customers(rng, 4)[FEATURES], rows[FEATURES])])
