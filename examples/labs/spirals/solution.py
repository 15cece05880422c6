NEIGHBOURS = 9


def fit_predict(points, labels, new_points):
    distances = ((new_points[:, None] - points) ** 2).sum(axis=2)
    nearest = distances.argsort(axis=1)[:, :NEIGHBOURS]
    return (labels[nearest].mean(axis=1) > 0.5).astype(int)
