"""Which listeners succeed together, for how long, and how many of them must be right."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, Table, arange, namespace
from emcomm_envs.options import Part, option
from emcomm_envs.settings import Settings


class GroupOptions(Part):
    group_size: int | Sequence[int] = option(
        1, "Listeners are rewarded as a group. A list, such as [1, 3], gives each group's size."
    )
    group_rounds: int | Literal["fixed"] = option(
        1, "How many rounds, or training steps, groups last; or fixed.", least=1, most=2**31
    )
    group_reward: Literal["all", "majority"] = option("all", "How much of a group must be right.")


class Groups:
    def __init__(self, n_listeners: int, options: Settings) -> None:
        sizes = np.array(_sizes(n_listeners, options.group_size))
        self._n_listeners, self.largest = n_listeners, int(sizes.max())
        self._group_of_seat = Table(np.repeat(np.arange(len(sizes)), sizes))
        fixed = options.group_rounds == "fixed"
        self._rounds = 1 if fixed else options.group_rounds
        self._shuffled = len(sizes) not in (1, n_listeners)
        if not self._shuffled and options.group_rounds != 1:
            raise ValueError("group_rounds has no effect when listeners are all alone or together")
        self._shuffled &= not fixed

        rule = options.group_reward
        if rule == "majority" and self.largest < 3:
            raise ValueError("group_reward='majority' has no effect on groups of fewer than 3")
        needed = sizes if rule == "all" else sizes // 2 + 1
        self._deciders = Table(sizes.cumsum() - needed)
        self._by_minimum = rule == "all" and bool((sizes[:-1] == self.largest).all())
        # The smaller last group is filled up with its own last member, which changes no minimum.
        n_seats = len(sizes) * self.largest * self._by_minimum
        self._seats = Table(np.arange(n_seats).clip(max=n_listeners - 1))

    def lasting_keys(self, seed: Array | int, rounds: Array, abreast: int) -> Array | None:
        """Keys that stay the same while groups last, if that is more than a round."""
        if self._rounds == 1:
            return None
        return noise.round_keys(seed, rounds // (self._rounds * abreast))

    def draw(self, keys: Array) -> Array:
        """Each listener's group number, `[..., listener]`."""
        xp = namespace(keys)
        if not self._shuffled:
            return xp.zeros_like(keys)[..., None] + self._group_of_seat.like(keys)
        lots = noise.integers(keys, noise.GROUPS, self._n_listeners)
        return self._group_of_seat[xp.argsort(lots, axis=-1)]

    def verdict(self, scores: Array, groups: Array) -> Array:
        """For each listener, the score that enough of its group reach: the lowest, or the lowest
        of the best majority. Gradients reach the member that has it."""
        if self.largest == 1:
            return scores
        xp = namespace(scores)
        if not self._by_minimum:
            rising = xp.argsort(scores * 1, axis=-1)
            places = xp.take_along_axis(groups, rising, axis=-1) * self._n_listeners
            by_group = xp.argsort(places + arange(self._n_listeners, groups), axis=-1)
            deciders = xp.take_along_axis(by_group, self._deciders[groups], axis=-1)
            return xp.take_along_axis(
                scores, xp.take_along_axis(rising, deciders, axis=-1), axis=-1
            )
        if self.largest == self._n_listeners:
            return xp.minimum(scores, xp.min(scores, axis=-1, keepdims=True))
        members = xp.argsort(groups, axis=-1)[..., self._seats.like(groups)]
        seated = xp.take_along_axis(scores, members, axis=-1)
        worst = xp.min(seated.reshape((*scores.shape[:-1], -1, self.largest)), axis=-1)
        return xp.take_along_axis(worst, groups, axis=-1)


def listed_sizes(group_size: int | Sequence[int]) -> list[int] | None:
    """Each group's size, if the option lists them."""
    if not isinstance(group_size, list):
        return None
    return [checks.whole_number("each group_size", size) for size in group_size]


def _sizes(n_listeners: int, group_size: int | Sequence[int]) -> list[int]:
    if (listed := listed_sizes(group_size)) is not None:
        if sum(listed) != n_listeners:
            raise ValueError(f"group_size={listed} must add up to n_listeners={n_listeners}")
        return listed
    size = checks.whole_number("group_size", group_size)
    if size > n_listeners:
        raise ValueError(f"group_size={size} is more than n_listeners={n_listeners}")
    whole, rest = divmod(n_listeners, size)
    return [size] * whole + [rest] * bool(rest)
