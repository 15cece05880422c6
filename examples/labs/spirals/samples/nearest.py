def fit_predict(points, labels, new_points):
    return labels[((new_points[:, None] - points) ** 2).sum(axis=2).argmin(axis=1)]
