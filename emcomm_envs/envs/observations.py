"""What each agent sees, for one round or a batch of them.

A speaker sees `turn` and the target; a listener sees `turn`, `message` and its candidates.
A task may add parts before the items.
Vector views join these, in that order, into one flat array.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Space

from emcomm_envs.arrays import Array, namespace
from emcomm_envs.game import Deal, Game, Round
from emcomm_envs.worlds.views import View

type Observation = Any
"""An array, or a dict of arrays."""
Policy = Callable[[Observation], Any]
"""From an agent's observation to its action."""

MAX_ROUND_BYTES = 2**31


class Observer:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._channel = game.channel
        self._message_size = game.channel.message_length * game.channel.vocab_size
        self._message_slot = (..., slice(1, 1 + self._message_size))
        self._blanks = {
            "speaker": {"turn": 1} | game.task.context_sizes("speaker"),
            "listener": {"turn": 1, "message": self._message_size}
            | game.task.context_sizes("listener"),
        }
        self._context_slots = {
            role: _slots(blanks, game.task.context_sizes(role))
            for role, blanks in self._blanks.items()
        }
        self.has_context = any(self._context_slots.values())
        n_candidates = game.task.n_candidates
        self.flat = game.view.kind == game.listener_view.kind == "vector"
        listener_bytes = 4 * self._message_size + n_candidates * game.listener_view.item_bytes
        self.round_bytes = (
            game.task.n_shown * game.view.item_bytes + game.audience.size * listener_bytes
        )
        if self.round_bytes > MAX_ROUND_BYTES:
            raise ValueError(
                f"one round's observations would take {self.round_bytes / 2**30:.0f} GiB and the "
                "limit is 2: lower n_listeners, n_candidates, vocab_size or message_length"
            )

    def speaker_space(self) -> Space:
        return self._space(self._blanks["speaker"], self._game.view, self._game.task.n_shown)

    def listener_space(self) -> Space:
        blanks = self._blanks["listener"]
        return self._space(blanks, self._game.listener_view, self._game.task.n_candidates)

    def _space(self, blanks: dict[str, int], view: View, n_items: int) -> Space:
        boxes = {name: Box(0, 1, (size,), np.float32) for name, size in blanks.items()}
        for name, part in view.parts.items() if n_items else ():
            bounds = (np.repeat(bound[None], n_items, axis=0) for bound in (part.low, part.high))
            low, high = (_tile(name, bound, ()) for bound in bounds)
            boxes[name] = Box(low, high, dtype=low.dtype.type)
        if not self.flat:
            return Dict({**boxes})
        low = np.concatenate([box.low for box in boxes.values()])
        return Box(low, np.concatenate([box.high for box in boxes.values()]))

    def speaker(self, deal: Deal) -> Observation:
        """`[..., *shape]`, with the turn flag down."""
        items = deal.targets[..., None, :] if deal.shown is None else deal.shown
        return self._observe(deal.targets[..., 0], self._blanks["speaker"], self._game.view, items)

    def listeners(self, deal: Deal) -> Observation:
        """`[..., listener, *shape]`, with the turn flag down and no message yet."""
        blanks = self._blanks["listener"]
        return self._observe(deal.groups, blanks, self._game.listener_view, deal.candidates)

    def _observe(
        self, like: Array, blanks: dict[str, int], view: View, items: Array | None
    ) -> Observation:
        xp, batch = namespace(like), tuple(like.shape)
        parts = {
            name: xp.zeros((*batch, size), dtype=xp.float32, device=like.device)
            for name, size in blanks.items()
        }
        if items is not None:
            parts |= {name: _tile(name, x, batch) for name, x in view(items).items()}
        return xp.concat(list(parts.values()), axis=-1) if self.flat else parts

    def context_span(self, role: str) -> slice:
        """Where the task's own parts lie, end to end, in a flat observation."""
        end = sum(self._blanks[role].values())
        return slice(end - sum(self._game.task.context_sizes(role).values()), end)

    def write_context(self, seen: Observation, round: Round, role: str, which: Any = ...) -> None:
        """Bring the task's own parts up to date, for the listeners that `which` picks."""
        if task_parts := self._context_slots[role]:
            for name, part in self._game.task.context(round, role).items():
                (seen[task_parts[name]] if self.flat else seen[name])[...] = part[which]

    def write_message(self, listeners: Observation, heard: Array) -> None:
        """`heard[..., listener or 1, position]`"""
        hot = self._channel.one_hot(heard)
        if self.flat:
            listeners[self._message_slot] = hot
        else:
            listeners["message"][...] = hot


def _slots(sizes: dict[str, int], names: Iterable[str]) -> dict[str, Any]:
    """Where the named parts lie in a flat observation."""
    ends = dict(zip(sizes, itertools.accumulate(sizes.values()), strict=True))
    return {name: np.s_[..., ends[name] - sizes[name] : ends[name]] for name in names}


def _tile(name: str, items: Array, batch: tuple[int, ...]) -> Array:
    """Images go one above the other and the rest is flattened, as trainers expect."""
    if name == "image":
        return items.reshape((*batch, -1, *items.shape[-2:]))
    return items.reshape((*batch, math.prod(items.shape[len(batch) :])))


def set_turn(observation: Observation, turn: float) -> None:
    (observation["turn"] if isinstance(observation, dict) else observation)[..., 0] = turn


def copy_of(observation: Observation) -> Observation:
    if isinstance(observation, dict):
        return {name: part.copy() for name, part in observation.items()}
    return observation.copy()


def part_of(observation: Observation, index: Any) -> Observation:
    """A copy of some of it, from arrays or tensors."""
    if isinstance(observation, dict):
        return {name: part_of(part, index) for name, part in observation.items()}
    part = observation[index]
    return part.copy() if isinstance(part, np.ndarray) else part.clone()


def unstack(observation: Observation) -> Any:
    """The observations along the first axis, one by one."""
    if isinstance(observation, dict):
        rows = zip(*observation.values(), strict=True)
        return [dict(zip(observation, row, strict=True)) for row in rows]
    return observation
