"""How sure a TopSim is. Pairs that share an item are not independent, so all of this draws items."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import to_numpy
from emcomm_envs.metrics.distances import Distance
from emcomm_envs.metrics.inputs import as_meanings, as_messages
from emcomm_envs.metrics.topographic import topsim

_N_SAMPLES = 10


class Estimate(NamedTuple):
    value: float
    error: float
    """The standard error from sampling: 0 when every pair was used."""
    n_items: int
    """How many items were used."""


def sampled_topsim(
    meanings: Any,
    messages: Any,
    meaning_distance: Distance = "hamming",
    message_distance: Distance = "edit",
    correlation: str = "spearman",
    eos: Hashable | None = None,
    max_items: int = 20_000,
    seed: int = 0,
) -> Estimate:
    """Exact up to `max_items`; beyond, the mean over ten disjoint samples that total that many."""
    checks.whole_number("max_items", max_items, 3 * _N_SAMPLES)
    said = as_messages(messages, eos)
    as_meanings(meanings, len(said))
    how = meaning_distance, message_distance, correlation
    if len(said) <= max_items:
        return Estimate(topsim(meanings, said, *how), 0.0, len(said))
    drawn = np.random.default_rng(seed).permutation(len(said))[:max_items]
    meant = to_numpy(meanings)
    values = [topsim(meant[rows], said.take(rows), *how) for rows in np.array_split(drawn, _N_SAMPLES)]
    error = np.std(values, ddof=1) / np.sqrt(_N_SAMPLES)
    return Estimate(float(np.mean(values)), float(error), max_items)
