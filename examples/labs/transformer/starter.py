from torch import nn


def causal_mask(n):
    raise NotImplementedError


def attention(q, k, v, mask=None):
    raise NotImplementedError


class SelfAttention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        raise NotImplementedError

    def forward(self, x, mask=None):
        raise NotImplementedError


class Block(nn.Module):
    def __init__(self, width, heads, dropout=0.0):
        super().__init__()
        raise NotImplementedError

    def forward(self, x, mask=None):
        raise NotImplementedError


def train(model, optimiser, batches):
    raise NotImplementedError
