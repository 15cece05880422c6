"""A correct answer to the transformer example, one step to a line."""

import math

import torch
from torch import nn


def causal_mask(n):
    return torch.tril(torch.ones(n, n)).bool()


def attention(q, k, v, mask=None):
    d = q.size(-1)
    scores = torch.matmul(q, k.transpose(-1, -2))
    scores = scores / math.sqrt(d)
    if mask is not None:
        scores = scores.masked_fill(mask == 0, float("-inf"))
    weights = torch.softmax(scores, dim=-1)
    return torch.matmul(weights, v)


class SelfAttention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads, self.size = heads, width // heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.out = nn.Linear(width, width)

    def forward(self, x, mask=None):
        batch, n, width = x.shape
        q = self.query(x).reshape(batch, n, self.heads, self.size).permute(0, 2, 1, 3)
        k = self.key(x).reshape(batch, n, self.heads, self.size).permute(0, 2, 1, 3)
        v = self.value(x).reshape(batch, n, self.heads, self.size).permute(0, 2, 1, 3)
        heads = attention(q, k, v, mask)
        joined = heads.permute(0, 2, 1, 3).reshape(batch, n, width)
        return self.out(joined)


class Block(nn.Module):
    def __init__(self, width, heads, dropout=0.0):
        super().__init__()
        self.norm1 = nn.LayerNorm(width)
        self.attend = SelfAttention(width, heads)
        self.norm2 = nn.LayerNorm(width)
        self.up = nn.Linear(width, 4 * width)
        self.activation = nn.GELU()
        self.down = nn.Linear(4 * width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x, mask=None):
        attended = self.attend(self.norm1(x), mask)
        h = x + self.dropout(attended)
        hidden = self.activation(self.up(self.norm2(h)))
        fed = self.down(hidden)
        return h + self.dropout(fed)


def train(model, optimiser, batches):
    criterion = nn.MSELoss()
    model.train()
    history = []
    for inputs, targets in batches:
        optimiser.zero_grad()
        loss = criterion(model(inputs), targets)
        loss.backward()
        optimiser.step()
        history.append(loss.item())
    return history
