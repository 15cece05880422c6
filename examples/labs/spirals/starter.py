def fit_predict(points, labels, new_points):
    raise NotImplementedError
