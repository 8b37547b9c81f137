"""Training batches, from the same rules as the envs and with all of a step's noise."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from emcomm_envs import Game, noise
from emcomm_envs.arrays import Array, Table, arange, namespace
from emcomm_envs.game import Deal
from emcomm_envs.settings import Settings
from emcomm_envs.worlds.splits import ListedSplit

_BLOCK_BYTES = 2**22


class Batch(NamedTuple):
    deal: Deal
    """`[seed, round, ...]`"""
    targets: dict[str, Tensor]
    """What speakers see: `[seed, round, ...]`, or `[seed, item, ...]` if there are `slots`."""
    slots: Tensor | None
    """Each round's item among `targets`."""
    candidates: dict[str, Tensor] | None
    """What listeners see: `[seed × listener, round × candidate, ...]`."""
    taught: Tensor | None
    """A teacher's messages, in place of the speaker's."""
    speaker_noise: Tensor
    """Uniform, `[seed × speaker, round, position, ...]`."""
    listener_noise: Tensor
    """Uniform, `[seed, round, listener, entry]`."""
    step: Tensor
    """`[1]`"""


def map_arrays(function: Any, tree: Any) -> Any:
    """Apply `function` to every array in nested dicts and named tuples."""
    if isinstance(tree, dict):
        return {name: map_arrays(function, part) for name, part in tree.items()}
    if isinstance(tree, tuple):
        parts: list[Any] = [map_arrays(function, x) for x in tree]
        return type(tree)(*parts)
    return None if tree is None else function(tree)


def candidates_by_ear(game: Game, deal: Deal) -> Array:
    """For every agent that can listen. One that sits the round out is given another's."""
    if game.cast is None:
        return deal.candidates
    seats = game.cast.seats(deal.cast)[..., None, None]
    return namespace(seats).take_along_axis(deal.candidates, seats, axis=-3)


class Dealer:
    def __init__(self, config: Settings, game: Game, taught: np.ndarray | None = None) -> None:
        """`taught` has a teacher's message for each item of the split."""
        self._game, self._config = game, config
        relaxed, channel = config.part("estimator").soft, game.channel
        self._speaker_shape = (
            game.n_voices,
            channel.message_length,
            channel.vocab_size if relaxed else 1,
        )
        n_choices = len(game.task.answer_sizes) + len(game.script) // 2 - 1  # with any questions
        self._listener_shape = (game.audience.size, 0 if relaxed else n_choices)
        self._taught, self._every_item = None if taught is None else Table(taught), None
        # Pixels are dear, so each is encoded once where no batch statistic would notice.
        plain_cnn = config.cnn == "one-to-many" and not (config.informed_speaker or config.encoder)
        repeats = game.split.size <= config.batch_size and not config.shared_candidates
        repeats &= not game.has_questions and game.task.n_shown == 1
        if (
            game.view.kind == "image"
            and plain_cnn
            and repeats
            and isinstance(game.split, ListedSplit)
        ):
            self._every_item = game.split.items

    def __call__(self, seeds: Array, step: Array) -> Batch:
        """The batch of a step, or of an array of steps along leading axes."""
        game, size = self._game, self._config.batch_size
        rounds = step[..., None, None] * size + arange(size, step)
        keys = noise.round_keys(seeds[:, None], rounds)
        lasting = game.groups.lasting_keys(seeds[:, None], rounds, abreast=size)
        return self.of(keys, game.split.draw(keys), lasting, step)

    def of(self, keys: Array, tickets: Array, lasting: Array = None, step: Array = None) -> Batch:
        """The batch with these keys `[..., seed, round]` and these targets."""
        game, xp, steps = self._game, namespace(keys), keys.shape[:-2]
        deal = game.deal_keys(keys, tickets, self._config.shared_candidates, lasting)
        targets, slots, candidates = deal.targets, None, None
        if deal.shown is not None:
            targets = deal.shown.reshape((*keys.shape[:-1], -1, deal.shown.shape[-1]))
        if self._every_item is not None and step is not None:
            items, slots = self._every_item.like(keys), tickets[..., 0]
            targets = xp.broadcast_to(items, (*keys.shape[:-1], *items.shape))
        if deal.candidates is not None:
            rows = candidates_by_ear(game, deal).swapaxes(-4, -3)
            copies = keys.shape[-2] * game.n_ears
            candidates = game.listener_view(rows.reshape((*steps, copies, -1, rows.shape[-1])))
        voices = noise.uniform(keys, noise.SPEAKER, self._speaker_shape).swapaxes(-4, -3)
        return Batch(
            deal,
            game.view(targets),
            slots,
            candidates,
            None if self._taught is None else self._taught[tickets[..., 0]],
            voices.reshape((*steps, -1, *voices.shape[-3:])),
            noise.uniform(keys, noise.LISTENERS, self._listener_shape),
            xp.zeros_like(keys[0, :1]) if step is None else step[..., None],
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
