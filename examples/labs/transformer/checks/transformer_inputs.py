"""Random inputs. Modules are checked in float64, so that rounding cannot tell right answers apart."""

import torch


def normal(rng, *shape, dtype=torch.float64):
    return torch.tensor(rng.normal(size=shape).round(2), dtype=dtype)


def earlier(n):
    return torch.ones(n, n, dtype=torch.bool).tril()


def with_weights(model, seed):
    """In the order of their names, so that the order in which a student made the layers does not matter."""
    generator = torch.Generator().manual_seed(seed)
    model.double()
    with torch.no_grad():
        for _, parameter in sorted(model.named_parameters()):
            parameter.copy_(0.5 * torch.randn(parameter.shape, generator=generator, dtype=torch.float64))
    return model


def seed(rng):
    return int(rng.integers(10**6))
