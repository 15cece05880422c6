import torch
from torch import nn


def causal_mask(n):
    return torch.arange(n)[:, None] >= torch.arange(n)


def attention(q, k, v, mask=None):
    scores = torch.einsum("...nd,...md->...nm", q * q.size(-1) ** -0.5, k)
    if mask is not None:
        scores = torch.where(mask, scores, float("-inf"))
    weights = (scores - scores.logsumexp(-1, keepdim=True)).exp()
    return torch.einsum("...nm,...me->...ne", weights, v)


class SelfAttention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.out, self.value, self.key, self.query = (nn.Linear(width, width) for _ in range(4))

    def forward(self, x, mask=None):
        chunks = [layer(x).chunk(self.heads, -1) for layer in (self.query, self.key, self.value)]
        return self.out(torch.cat([attention(*head, mask) for head in zip(*chunks, strict=True)], -1))


class Block(nn.Module):
    def __init__(self, width, heads, dropout=0.0):
        super().__init__()
        self.attend, self.rate = SelfAttention(width, heads), dropout
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x, mask=None):
        x = x + nn.functional.dropout(self.attend(self.norm1(x), mask), self.rate, self.training)
        wide = self.up(self.norm2(x))
        return x + nn.functional.dropout(self.down(wide * torch.special.ndtr(wide)), self.rate, self.training)


def train(model, optimiser, batches):
    def step(x, y):
        loss = (model(x) - y).square().mean()
        model.zero_grad()
        loss.backward()
        optimiser.step()
        return loss.item()

    model.train()
    return [step(x, y) for x, y in batches]
