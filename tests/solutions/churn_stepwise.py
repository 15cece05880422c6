"""A correct answer to the churn example, one step to a line."""

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

COLUMNS = ["age", "spend", "plan"]


def split_by_date(table, cutoff):
    train = table[table["joined"] < cutoff]
    held_out = table[table["joined"] >= cutoff]
    return train, held_out


def make_model():
    imputer = SimpleImputer(strategy="median")
    scaler = StandardScaler()
    numeric = Pipeline([("impute", imputer), ("scale", scaler)])
    encoder = OneHotEncoder(handle_unknown="ignore")
    prepare = ColumnTransformer([("numeric", numeric, ["age", "spend"]), ("plan", encoder, ["plan"])])
    classifier = LogisticRegression()
    return Pipeline([("prepare", prepare), ("classify", classifier)])


def predict_held_out(train, held_out):
    model = make_model()
    model.fit(train[COLUMNS], train["left"])
    probabilities = model.predict_proba(held_out[COLUMNS])
    leaving = probabilities[:, 1]
    return pd.Series(leaving, index=held_out.index)
