def split_by_date(table, cutoff):
    raise NotImplementedError


def make_model():
    raise NotImplementedError


def predict_held_out(train, held_out):
    raise NotImplementedError
