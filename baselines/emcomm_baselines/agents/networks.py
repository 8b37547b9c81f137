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
    """A causal `TransformerEncoderLayer` with `norm_first`, which can also go on from a cache."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.n_heads = math.gcd(size, 4)
        self.project = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * size))
        self.merge = nn.Linear(size, size)
        self.think = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, 2 * size), nn.ReLU(), nn.Linear(2 * size, size)
        )

    def forward(self, x: Tensor, cache: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """With a `cache` of earlier keys and values, `x` is one more position."""
        heads = self.project(x).unflatten(-1, (3, self.n_heads, -1)).permute(2, 0, 3, 1, 4)
        memory = heads[1:] if cache is None else torch.cat([cache, heads[1:]], dim=-2)
        attended = F.scaled_dot_product_attention(
            heads[0], memory[0], memory[1], is_causal=cache is None
        )
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        return x + self.think(x), memory


class _Transformer(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        size = sizes.hidden_size
        self.embed = nn.Linear(sizes.vocab_size, size, bias=False)
        self.positions = nn.Parameter(torch.empty(sizes.message_length, size))
        for table in (self.embed.weight, self.positions):
            nn.init.normal_(table)
        self.blocks = nn.ModuleList(Block(size) for _ in range(sizes.n_layers))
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
            state = 0, F.layer_norm(target, target.shape[-1:]), [None] * len(self.blocks)
        position, target, caches = state
        x, kept = (target + self.embed(previous) + self.positions[position])[:, None], []
        for block, cache in zip(self.blocks, caches, strict=True):
            x, memory = block(x, cache)
            kept.append(memory)
        return self.output(self.norm(x[:, 0])), (position + 1, target, kept)


class TransformerListener(_Transformer):
    def forward(self, message: Tensor) -> Tensor:
        x = self.embed(message) + self.positions
        for block in self.blocks:
            x = block(x)[0]
        return self.norm(x)
