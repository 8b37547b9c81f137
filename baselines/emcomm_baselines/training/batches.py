"""Training batches, from the same rules as the envs and with all of a step's noise."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from emcomm_envs import Game, noise
from emcomm_envs.arrays import Array, arange, namespace
from emcomm_envs.game import Deal

_BLOCK_BYTES = 2**22


class Batch(NamedTuple):
    deal: Deal
    """`[seed, round, ...]`"""
    targets: dict[str, Tensor]
    """What speakers see: `[seed, round, ...]`."""
    candidates: dict[str, Tensor] | None
    """What listeners see: `[seed × listener, round × candidate, ...]`."""
    speaker_noise: Tensor
    """Uniform, `[seed, round, position, ...]`."""
    listener_noise: Tensor
    """Uniform, `[seed, round, listener, entry]`."""


def map_arrays(function: Any, tree: Any) -> Any:
    """Apply `function` to every array in nested dicts and named tuples."""
    if isinstance(tree, dict):
        return {name: map_arrays(function, part) for name, part in tree.items()}
    if isinstance(tree, tuple):
        return type(tree)(*(map_arrays(function, part) for part in tree))
    return None if tree is None else function(tree)


def uniform_noise(keys: Array, purpose: int, shape: tuple[int, ...]) -> Array:
    """Float32 strictly between 0 and 1."""
    xp = namespace(keys)
    bits = noise.integers(keys, purpose, math.prod(shape)) >> 40
    return ((xp.astype(bits, xp.float32) + 0.5) * 2.0**-23).reshape((*keys.shape, *shape))


class Dealer:
    def __init__(self, game: Game, batch_size: int, relaxed: bool) -> None:
        self._game = game
        self._batch_size = batch_size
        self._speaker_shape = (game.channel.message_length, game.channel.vocab_size if relaxed else 1)
        self._listener_shape = (game.audience.size, 0 if relaxed else len(game.task.answer_sizes))

    def __call__(self, seeds: Array, step: Array) -> Batch:
        """The batch of a step, or of an array of steps along leading axes."""
        rounds = step[..., None, None] * self._batch_size + arange(self._batch_size, step)
        keys = noise.round_keys(seeds[:, None], rounds)
        deal = self._game.deal_keys(keys)
        candidates = None
        if deal.candidates is not None:
            rows = deal.candidates.swapaxes(-4, -3)
            copies = len(seeds) * self._game.audience.size
            candidates = self._game.view(rows.reshape((*step.shape, copies, -1, rows.shape[-1])))
        return Batch(
            deal,
            self._game.view(deal.targets),
            candidates,
            uniform_noise(keys, noise.SPEAKER, self._speaker_shape),
            uniform_noise(keys, noise.LISTENERS, self._listener_shape),
        )

    def on_host(self, seeds: list[int], step: int) -> Iterator[Batch]:
        """The batches from `step` on, dealt ahead with NumPy, which is quicker on a CPU."""
        count = 1
        while True:
            block = self(np.array(seeds), np.arange(step, step + count))
            sizes: list[int] = []
            map_arrays(lambda part: sizes.append(part.nbytes), block)  # noqa: B023
            for i in range(count):
                yield map_arrays(lambda part: torch.from_numpy(part[i]), block)  # noqa: B023
            step += count
            count = max(1, _BLOCK_BYTES * count // sum(sizes))
