"""Items that come up more often than others."""

import numpy as np

from emcomm_envs import noise
from emcomm_envs.arrays import places_in
from emcomm_envs.worlds import World
from emcomm_envs.worlds.splits import ListedSplit, Split

_TOTAL = 2**44


def by_zipf(world: World, split: Split, exponent: float) -> ListedSplit:
    everything = world.split("all")
    if not (isinstance(split, ListedSplit) and isinstance(everything, ListedSplit)):
        raise ValueError("zipf needs a world that is small enough to list")
    if world.extra_columns:
        raise ValueError("zipf needs a world with one item for each meaning")
    if world.unfiltered_distractors:
        raise ValueError("zipf cannot be used with replicate_authors: rare targets would stand out")
    shares = zipf_weights(world, split.items.host, exponent)
    return ListedSplit(split.items.host, np.ceil(_TOTAL * shares / shares.sum()).astype(np.int64))


def zipf_weights(world: World, items: np.ndarray, exponent: float) -> np.ndarray:
    """Ranks are dealt at random to all items, so an item has one rank in every split."""
    everything = world.split("all")
    assert isinstance(everything, ListedSplit)
    ranks = 1 + noise.permutation(everything.size, world.options.get("split_seed", 0), noise.RANK)
    return ranks[places_in(everything.items.host, items)] ** -float(exponent)
