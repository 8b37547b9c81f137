"""Transformer agents, as ordinary PyTorch modules. A user's own take the same form.

A speaker is called for each symbol, with the encoded target `[round, n_features]`, the previous
symbol `[round, vocab_size]` and its own state, and gives logits `[round, vocab_size]` and its next
state. At first the symbol is all zeros and the state is `None`.

A listener is called with a message `[round, position, vocab_size]` and gives a state for each
position, `[round, position, hidden_size]`, which must not depend on later symbols.

Symbols are one-hot, or soft under Gumbel-softmax. An erased symbol is all zeros.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """What a speaker's or a listener's module is built from."""

    n_features: int
    """Of an encoded target. It is 0 for a listener."""
    vocab_size: int
    message_length: int
    hidden_size: int
    embedding_size: int
    n_layers: int


class Block(nn.Module):
    """A causal `TransformerEncoderLayer` with `norm_first`, which can also work at one position."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.n_heads = math.gcd(size, 4)
        self.project: Any = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * size))
        self.merge = nn.Linear(size, size)
        self.think = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, 2 * size), nn.ReLU(), nn.Linear(2 * size, size)
        )

    def forward(self, x: Tensor) -> Tensor:
        """At every position of `[round, position, size]`."""
        query, key, value = self._heads(self.project(x)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self._finish(x, attended.transpose(1, 2).flatten(2))

    def extend(self, x: Tensor, cache: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """At one more position `[round, size]`, after those whose keys and values are cached."""
        query, *memory = self._heads(self.project(x)).unbind(-3)
        cache = [*cache, *memory]
        return self._attend(x, query, torch.stack(cache[::2]), torch.stack(cache[1::2])), cache

    def at(self, x: Tensor, last: Tensor | None) -> Tensor:
        """At each round's `last` position alone, or at the end, of `[position, round, size]`."""
        (norm, linear), size = self.project, x.shape[-1]
        layers = zip(linear.weight.split(size), linear.bias.split(size), strict=True)
        if last is None:
            own, later = x[-1], None
        else:
            own = x.take_along_dim(last[None, :, None], dim=0)[0]
            later = torch.arange(len(x), device=x.device)[:, None, None] > last[:, None]
        every = norm(x)
        query, keys, values = (
            self._heads(F.linear(rows, *layer)).squeeze(-3)
            for rows, layer in zip((norm(own), every, every), layers, strict=True)
        )
        return self._attend(own, query, keys, values, later)

    def _heads(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (-1, self.n_heads, self.merge.in_features // self.n_heads))

    def _attend(
        self, x: Tensor, query: Tensor, keys: Tensor, values: Tensor, later: Tensor | None = None
    ) -> Tensor:
        # Spelt out, because torch's own kernel is slow for one query and a few keys.
        scores = (keys * (query * query.shape[-1] ** -0.5)).sum(-1)
        scores = scores if later is None else scores.masked_fill(later, -math.inf)
        return self._finish(x, (scores.softmax(0)[..., None] * values).sum(0).flatten(1))

    def _finish(self, x: Tensor, attended: Tensor) -> Tensor:
        x = x + self.merge(attended)
        return x + self.think(x)


class _Transformer(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        size = sizes.hidden_size
        self.embed = nn.Linear(sizes.vocab_size, size, bias=False)
        self.positions = nn.Parameter(torch.empty(sizes.message_length, size))
        for table in (self.embed.weight, self.positions):
            nn.init.normal_(table)
        self.blocks: Any = nn.ModuleList(Block(size) for _ in range(sizes.n_layers))
        self.norm = nn.LayerNorm(size)


class TransformerSpeaker(_Transformer):
    """The target is added to every position's input."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.target = nn.Linear(sizes.n_features, sizes.hidden_size)
        self.output = nn.Linear(sizes.hidden_size, sizes.vocab_size)

    def forward(self, features: Tensor, previous: Tensor, state: Any) -> tuple[Tensor, Any]:
        if state is None:
            target = self.target(features)
            state = 0, F.layer_norm(target, target.shape[-1:]), [[]] * len(self.blocks)
        position, target, caches = state
        x, kept = target + self.embed(previous) + self.positions[position], []
        for block, cache in zip(self.blocks, caches, strict=True):
            x, memory = block.extend(x, cache)
            kept.append(memory)
        return self.output(self.norm(x)), (position + 1, target, kept)


class TransformerListener(_Transformer):
    def forward(self, message: Tensor, every: bool = True, last: Tensor | None = None) -> Tensor:
        """Without `every`, the state at one position: each round's `last`, or the end."""
        x = self.embed(message) + self.positions
        for block in self.blocks[: None if every else -1]:
            x = block(x)
        if not every:
            x = self.blocks[-1].at(x.transpose(0, 1).contiguous(), last)[:, None]
        return self.norm(x)
