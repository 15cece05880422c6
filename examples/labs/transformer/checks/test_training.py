import torch
from torch import nn
from transformer_inputs import normal, seed, with_weights

from grader.lab import assert_matches, points, probe


def training_run(module, weights_seed, batches):
    """train() with SGD, on a linear layer and a batch norm that arrive in eval mode, with old gradients"""
    model = with_weights(nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)), weights_seed).eval()
    model(batches[0][0]).sum().backward()
    losses = module.train(model, torch.optim.SGD(model.parameters(), lr=0.1), batches)
    tensors = sum(map(torch.is_tensor, losses))
    return {"losses": losses, "losses that are still tensors": tensors, "weights": dict(model.named_parameters())}


@points(15)
def test_steps(student, rng):
    """Each batch gives one step"""
    cases = [(seed(rng), [(normal(rng, 4, 2), normal(rng, 4, 2)) for _ in range(steps)]) for steps in (2, 6)]
    assert_matches(probe(student, training_run), cases)
