import torch
from transformer_inputs import earlier, normal, seed, with_weights

from grader.lab import assert_matches, points, probe, requires


def block_output(module, heads, weights_seed, x, mask):
    """Block(x.shape[-1], heads)(x, mask), with random weights"""
    return with_weights(module.Block(x.shape[-1], heads), weights_seed)(x, mask)


def block_gradients(module, heads, weights_seed, x):
    """The gradients of block(x).square().sum(), with random weights"""
    block = with_weights(module.Block(x.shape[-1], heads), weights_seed)
    block(x.requires_grad_()).square().sum().backward()
    return {"x": x.grad} | {name: parameter.grad for name, parameter in block.named_parameters()}


def block_modes(module, weights_seed, x):
    """Blocks with dropout, in each mode, beside one without"""

    def output(dropout, training):
        return with_weights(module.Block(x.shape[-1], 2, dropout), weights_seed).train(training)(x)

    plain = output(0.0, training=False)
    return {
        "eval mode has no dropout": torch.allclose(output(0.5, training=False), plain),
        "training mode has dropout": not torch.allclose(output(0.5, training=True), plain),
        "a dropout of 1 leaves only x": torch.allclose(output(1.0, training=True), x),
    }


@points(15)
def test_output(student, rng):
    """The block normalises, attends and feeds forward"""
    cases = [(2, seed(rng), normal(rng, 1, 3, 4), None), (2, seed(rng), normal(rng, 2, 4, 8), earlier(4))]
    assert_matches(probe(student, block_output), cases)


@points(10)
@requires(test_output)
def test_gradients(student, rng):
    """Gradients reach the input and every parameter"""
    assert_matches(probe(student, block_gradients), [(2, seed(rng), normal(rng, 1, 3, 4))])


@points(10)
def test_modes(student, rng):
    """Dropout acts only in training mode"""
    assert_matches(probe(student, block_modes), [(seed(rng), normal(rng, 1, 3, 4))])
