"""Made-up customers. Every table has both labels, each plan, and a missing value in each column of numbers."""

import numpy as np
import pandas as pd

FEATURES = ["age", "spend", "plan"]


def customers(rng, count, first_number=100):
    table = pd.DataFrame(
        {
            "age": rng.choice(np.arange(18.0, 80.0), count, replace=False),
            "spend": rng.uniform(5, 100, count).round(1),
            "plan": np.resize(["plus", "basic", "pro"], count),
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.choice(365, count, replace=False), unit="D"),
            "left": np.resize([0, 1], count),
        },
        index=first_number + rng.permutation(count),
    )
    table.iloc[0, 0] = table.iloc[1, 1] = np.nan
    table.iloc[2, 1] += 400  # One big spender keeps the mean far from the median.
    return table
