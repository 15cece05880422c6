def integrate(function, low, high, steps=200):
    width = (high - low) / steps
    return sum(function(low + (step + 0.5) * width) for step in range(steps)) * width


def compose(outer, inner):
    return lambda value: outer(inner(value))


def sort_by(values, key):
    return sorted(values, key=key)


def retry(action, times):
    for attempt in range(times):
        try:
            return action(attempt=attempt)
        except OSError:
            if attempt == times - 1:
                raise
    return None


def memoise(function):
    known = {}

    def remembered(argument):
        if argument not in known:
            known[argument] = function(argument)
        return known[argument]

    return remembered


def naturals():
    number = 0
    while True:
        number += 1
        yield number


def total(numbers):
    return sum(numbers)
