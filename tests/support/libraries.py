"""Values of the libraries whose types cross, for the tests of the wire, of comparing and of display."""

import datetime as dt
import importlib.util

import numpy as np
import pytest

HAS_TORCH = importlib.util.find_spec("torch") is not None
NO_TORCH = "PyTorch is not installed: scripts/setup dev,torch"
needs_torch = pytest.mark.skipif(not HAS_TORCH, reason=NO_TORCH)


def columns():
    import pandas as pd

    times = pd.to_datetime(["2024-03-31 01:30", None, "1969-01-01 00:00"])
    return {
        "float": np.array([1.5, np.nan, -np.inf]),
        "float32": np.array([0.1, 2, 3], "f4"),
        "int": np.array([1, 2**60, -3]),
        "bool": np.array([True, False, True]),
        "str": pd.array(["é", None, ""], dtype="str"),
        "string": pd.array(["a", None, "b"], dtype="string"),
        "text objects": pd.Series(["a", "b", ""], dtype=object),
        "objects": pd.Series([1, "a", (2.5,)], dtype=object),
        "category": pd.Categorical(["b", None, "a"], categories=["b", "a", "unused"]),
        "ordered": pd.cut([1, 5, 9], [0, 3, 10]),
        "Int64": pd.array([1, None, 2**60], dtype="Int64"),
        "Float32": pd.array([0.5, None, 2], dtype="Float32"),
        "boolean": pd.array([True, None, False]),
        "time": times,
        "zoned": times.tz_localize("Europe/Paris"),
        "offset": times.tz_localize(dt.timezone(dt.timedelta(hours=2))),
        "span": pd.to_timedelta([1, None, 3], unit="s"),
        "period": times.to_period("M"),
        "sparse": pd.arrays.SparseArray([0, 1, 0]),
    }


def tables():
    import pandas as pd

    frame = pd.DataFrame(columns())
    levels = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), (None, 1)], names=["letter", None])
    return {
        **{name: frame[name] for name in frame},
        **{f"indexed by {name}": frame[["int"]].set_axis(pd.Index(frame[name])) for name in list(frame)[:-1]},
        "frame": frame[["float", "int", "str", "category", "Int64"]],
        "frame of objects": frame[["objects", "text objects"]],
        "levels": pd.DataFrame(np.eye(3), index=levels, columns=levels),
        "repeated labels": pd.DataFrame([[1, 2.5], [3, 4.5]], index=["x", "x"], columns=["a", "a"]),
        "daily": pd.Series([1.0, 2.0], pd.date_range("2024-01-01", periods=2), name=("a", 1)),
        "no rows": frame[["float", "str"]].iloc[:0],
        "no columns": frame[[]],
        "sliced": frame[["float", "bool"]].iloc[::-2],
    }


def matrices():
    import scipy.sparse

    dense = np.array([[0, 1.5, 0, 0], [2, 0, 0, 3]])
    names = [f"{format}_{kind}" for format in "csr csc coo bsr dia lil dok".split() for kind in ("matrix", "array")]  # noqa: SIM905
    made = {name: getattr(scipy.sparse, name)(dense) for name in names}
    return made | {"empty": scipy.sparse.csr_array((2, 3), dtype="f4"), "vector": scipy.sparse.coo_array(dense[0])}


def tensors():
    import torch

    trained = torch.nn.Parameter(torch.tensor([0.1, 2.0]))
    trained.sum().backward()
    return {
        "float32": torch.tensor([[0.1, float("nan")], [float("inf"), -3.0]]).T,
        "scalar": torch.tensor(0.1, dtype=torch.float64),
        "empty": torch.empty(0, 3, dtype=torch.int32),
        "mask": torch.ones(2, 2, dtype=torch.bool).tril(),
        "bfloat16": torch.tensor([0.1], dtype=torch.bfloat16).expand(3),
        "float16": torch.tensor([0.1, 7], dtype=torch.float16),
        "conjugate": torch.tensor([1 + 2j]).conj(),
        "parameter": trained,
        "with a graph": trained * 2,
    }
