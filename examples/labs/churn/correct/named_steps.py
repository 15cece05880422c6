from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def split_by_date(table, cutoff):
    return table.loc[table.joined.lt(cutoff)].copy(), table.loc[table.joined.ge(cutoff)].copy()


def make_model():
    numbers = Pipeline([("fill", SimpleImputer(strategy="median")), ("scale", StandardScaler())])
    plans = OneHotEncoder(handle_unknown="ignore")
    features = make_column_transformer((numbers, ["age", "spend"]), (plans, ["plan"]), sparse_threshold=1)
    return Pipeline([("features", features), ("classify", LogisticRegression())])


def predict_held_out(train, held_out):
    unused = ["joined", "left"]
    model = make_model().fit(train.drop(columns=unused), train.left)
    return held_out.assign(risk=1 - model.predict_proba(held_out.drop(columns=unused))[:, 0])["risk"]
