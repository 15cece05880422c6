import torch
from transformer_inputs import earlier, normal, seed, with_weights

from grader.lab import assert_matches, assert_pure, points, probe


@points(5)
def test_causal_mask(student, rng):
    """Each position sees itself and those before it"""
    assert_matches(student.causal_mask, [(2,), (int(rng.integers(3, 30)),)])


@points(15)
def test_attention(student, rng):
    """Attention mixes the values by scaled dot products"""
    small = tuple(normal(rng, *shape, dtype=torch.float32) for shape in [(2, 2), (3, 2), (3, 1)])
    batched = (normal(rng, 2, 3, 4, 6), normal(rng, 2, 3, 5, 6), normal(rng, 2, 3, 5, 2))
    assert_matches(student.attention, [small, batched])


@points(10)
def test_mask(student, rng):
    """Masked positions get no weight"""
    cases = [(*(normal(rng, *shape) for _ in "qkv"), earlier(shape[-2])) for shape in [(2, 2), (2, 5, 4)]]
    assert_pure(student.attention, cases)


def self_attention(module, heads, weights_seed, x, mask):
    """SelfAttention(x.shape[-1], heads)(x, mask), with random weights"""
    return with_weights(module.SelfAttention(x.shape[-1], heads), weights_seed)(x, mask)


@points(20)
def test_heads(student, rng):
    """Each head attends with its own features"""
    cases = [(2, seed(rng), normal(rng, 1, 3, 4), None), (3, seed(rng), normal(rng, 2, 5, 12), earlier(5))]
    assert_matches(probe(student, self_attention), cases)
