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
    """The outputs of blocks with dropout, in each mode"""

    # Rates of 0 and 1 leave nothing to chance.

    def output(dropout, training):
        return with_weights(module.Block(x.shape[-1], 2, dropout), weights_seed).train(training)(x)

    return {
        "eval mode, dropout 1": output(1.0, training=False),
        "training mode, dropout 0": output(0.0, training=True),
        "training mode, dropout 1": output(1.0, training=True),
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
@requires(test_output)
def test_modes(student, rng):
    """Dropout acts only in training mode"""
    assert_matches(probe(student, block_modes), [(seed(rng), normal(rng, 1, 3, 4))])
