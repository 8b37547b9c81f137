"""Who listens, what each listener cares about, and who succeeds together."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, Table, arange, namespace
from emcomm_envs.game.options import GameOptions
from emcomm_envs.worlds import World

MAX_LISTENERS = 10_000


class Audience:
    def __init__(self, world: World, options: GameOptions) -> None:
        self.interests = _interests(world, options)
        """For each listener, the indices of the attributes that it cares about."""
        self.size = len(self.interests)
        self.group_size = checks.whole_number("group_size", options.group_size)
        if self.group_size > self.size:
            raise ValueError(f"group_size={self.group_size} is more than n_listeners={self.size}")
        self.cares = np.zeros((self.size, len(world.attributes)), bool)
        for listener, attributes in enumerate(self.interests):
            self.cares[listener, list(attributes)] = True
        # The smaller last group is filled up with its own last member, which changes no minimum.
        n_groups = math.ceil(self.size / self.group_size)
        self._seats = Table(np.arange(n_groups * self.group_size).clip(max=self.size - 1))

    def draw_groups(self, keys: Array) -> Array:
        """Each listener's group number, `[..., listener]`."""
        xp = namespace(keys)
        if self.group_size in (1, self.size):
            seats = xp.zeros_like(keys)[..., None] + arange(self.size, keys)
        else:
            seats = xp.argsort(noise.integers(keys, noise.GROUPS, self.size), axis=-1)
        return seats // self.group_size

    def worst_in_group(self, scores: Array, groups: Array) -> Array:
        """For each listener, the lowest score in its group. Gradients reach that member."""
        if self.group_size == 1:
            return scores
        xp = namespace(scores)
        if self.group_size == self.size:
            return xp.minimum(scores, xp.min(scores, axis=-1, keepdims=True))
        members = xp.argsort(groups, axis=-1)[..., self._seats.like(groups)]
        seated = xp.take_along_axis(scores, members, axis=-1)
        worst = xp.min(seated.reshape((*scores.shape[:-1], -1, self.group_size)), axis=-1)
        return xp.take_along_axis(worst, groups, axis=-1)


def _interests(world: World, options: GameOptions) -> list[tuple[int, ...]]:
    wanted = options.n_listeners
    if wanted is not None:
        wanted = checks.whole_number("n_listeners", wanted, most=MAX_LISTENERS)
    if not isinstance(options.interests, str):
        if options.interest_size is not None:
            raise ValueError("interest_size has no meaning beside explicit lists of interests")
        interests = [_attribute_indices(world, one) for one in _listed(options.interests)]
    elif options.interests == "full" and options.interest_size is None:
        interests = [tuple(range(len(world.attributes)))] * (wanted or 1)
    else:
        interests = _formation(options.interests, len(world.attributes), options.interest_size)
    if wanted is not None and wanted != len(interests):
        raise ValueError(
            f"n_listeners={wanted} conflicts with interests={options.interests!r}, which makes "
            f"{len(interests)} listeners: leave n_listeners out or set it to {len(interests)}"
        )
    return interests


def _formation(name: str, n_attributes: int, interest_size: int | None) -> list[tuple[int, ...]]:
    """The formations of the one-to-many paper's section 6.2."""
    checks.one_of("interests", name, ("full", "partial", "mixed"))
    size = 1 if interest_size is None else interest_size
    size = checks.whole_number("interest_size", size, most=n_attributes)
    if math.comb(n_attributes, size) >= MAX_LISTENERS:
        raise ValueError(f"interest_size={size} makes more than {MAX_LISTENERS:,} listeners")
    everything = tuple(range(n_attributes))
    partial = list(itertools.combinations(everything, size))
    formations = {
        "partial": partial,
        "mixed": [*partial, everything],
        "full": [everything] * (len(partial) + 1),
    }
    return formations[name]


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str) or not isinstance(value, Sequence | np.ndarray) or not len(value):
        raise ValueError(
            "interests must hold a non-empty list of attributes for each listener, "
            f"such as [[0, 1], [2]], but has {value!r}"
        )
    return list(value)


def _attribute_indices(world: World, attributes: Any) -> tuple[int, ...]:
    names = list(world.attributes)
    indices: list[int] = []
    for attribute in _listed(attributes):
        if isinstance(attribute, str):
            checks.one_of("attribute", attribute, [*names, *world.attribute_groups])
            indices += map(names.index, world.attribute_groups.get(attribute, (attribute,)))
        else:
            indices.append(
                checks.whole_number("an attribute in interests", attribute, 0, len(names) - 1)
            )
    if len(set(indices)) < len(indices):
        raise ValueError(f"interests lists an attribute twice in {attributes!r}")
    return tuple(sorted(indices))
