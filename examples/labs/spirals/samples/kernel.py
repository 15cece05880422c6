import numpy as np


def fit_predict(points, labels, new_points):
    closeness = np.exp(-40 * ((new_points[:, None] - points) ** 2).sum(axis=2))
    return (closeness @ (2 * labels - 1) > 0).astype(int)
