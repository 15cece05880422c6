"""A correct answer to the churn example, with one mask and scikit-learn's shorthand constructors."""

import pandas as pd
from sklearn import compose, impute, linear_model, pipeline, preprocessing


def split_by_date(table, cutoff):
    df = table.copy()
    early = df.joined.lt(cutoff)
    return df.loc[early], df.loc[~early]


def make_model():
    numbers = pipeline.make_pipeline(
        impute.SimpleImputer(strategy="median"),
        preprocessing.StandardScaler(),
    )
    features = compose.make_column_transformer(
        (numbers, ["age", "spend"]),
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["plan"]),
    )
    return pipeline.make_pipeline(features, linear_model.LogisticRegression())


def predict_held_out(train, held_out):
    X_train = train.drop(columns=["joined", "left"])
    y_train = train["left"]
    X_test = held_out[X_train.columns]
    clf = make_model().fit(X_train, y_train)
    scores = clf.predict_proba(X_test)[:, 1]
    return pd.Series(scores, index=X_test.index)
