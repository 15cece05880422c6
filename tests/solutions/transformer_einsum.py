"""A correct answer to the transformer example, with einsum, its own softmax and functional layers."""

import torch
from torch import nn
from torch.nn import functional


def causal_mask(n):
    positions = torch.arange(n)
    return positions[None, :] <= positions[:, None]


def attention(q, k, v, mask=None):
    scale = q.shape[-1] ** -0.5
    logits = torch.einsum("...id,...jd->...ij", q, k) * scale
    if mask is not None:
        logits = torch.where(mask, logits, -torch.inf)
    exps = (logits - logits.amax(-1, keepdim=True)).exp()
    probs = exps / exps.sum(-1, keepdim=True)
    return torch.einsum("...ij,...je->...ie", probs, v)


class SelfAttention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.n_heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.out = nn.Linear(width, width)

    def split_heads(self, t):
        B, T, C = t.shape
        return t.view(B, T, self.n_heads, C // self.n_heads).transpose(1, 2)

    def forward(self, x, mask=None):
        q = self.split_heads(self.query(x))
        k = self.split_heads(self.key(x))
        v = self.split_heads(self.value(x))
        context = attention(q, k, v, mask=mask)
        return self.out(torch.cat(context.unbind(1), dim=-1))


class Block(nn.Module):
    def __init__(self, width, heads, dropout=0.0):
        super().__init__()
        self.p = dropout
        self.norm1 = nn.LayerNorm(width)
        self.norm2 = nn.LayerNorm(width)
        self.attend = SelfAttention(width, heads)
        self.up = nn.Linear(width, width * 4)
        self.down = nn.Linear(width * 4, width)

    def drop(self, t):
        return functional.dropout(t, self.p, training=self.training)

    def mlp(self, t):
        return self.down(functional.gelu(self.up(t)))

    def forward(self, x, mask=None):
        x = x + self.drop(self.attend(self.norm1(x), mask))
        return x + self.drop(self.mlp(self.norm2(x)))


def train(model, optimiser, batches):
    model.train()
    losses = []
    for x, y in batches:
        prediction = model(x)
        loss = ((prediction - y) ** 2).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses
