import numpy as np


def fit_predict(points, labels, new_points):
    weights, *_ = np.linalg.lstsq(np.column_stack([points, np.ones(len(points))]), labels)
    return (new_points @ weights[:2] + weights[2] > 0.5).astype(int)
