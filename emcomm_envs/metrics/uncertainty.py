"""How sure a TopSim is. Pairs that share an item are not independent, so this draws items."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import to_numpy
from emcomm_envs.metrics.distances import Distance
from emcomm_envs.metrics.inputs import as_meanings, as_messages
from emcomm_envs.metrics.topographic import both_pairs, centred, condensed, topsim

_N_SAMPLES = 10


class Estimate(NamedTuple):
    value: float
    error: float
    """The standard error from sampling: 0 when every pair was used."""
    n_items: int
    """How many items were used."""

    def sampling(self, n_corpus: int) -> dict[str, float]:
        """What to report beside the value, if it is from a sample."""
        sampled = self.n_items < n_corpus
        return {"topsim_error": self.error, "topsim_items": self.n_items} if sampled else {}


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
    values = [
        topsim(meant[rows], said.take(rows), *how) for rows in np.array_split(drawn, _N_SAMPLES)
    ]
    error = np.std(values, ddof=1) / np.sqrt(_N_SAMPLES)
    return Estimate(float(np.mean(values)), float(error), max_items)


class Inference(NamedTuple):
    low: float
    high: float
    """The confidence interval."""
    p_value: float
    """Mantel's: the chance of a TopSim at least this high if messages were dealt at random."""
    n_items: int
    """How many items were resampled and permuted."""


def topsim_inference(
    meanings: Any,
    messages: Any,
    meaning_distance: Distance = "hamming",
    message_distance: Distance = "edit",
    correlation: str = "spearman",
    eos: Hashable | None = None,
    *,
    confidence: float = 0.95,
    n_resamples: int = 200,
    n_permutations: int = 999,
    max_items: int = 500,
    seed: int = 0,
    estimate: Estimate | None = None,
) -> Inference:
    """A bootstrap interval and a Mantel test. `estimate` saves computing the TopSim again.

    A larger corpus is sampled to `max_items`. The test is then valid but less powerful, and the
    interval's width is scaled by √(sample / corpus).
    """
    checks.real_number("confidence", confidence, 0, 1)
    checks.whole_number("max_items", max_items, 3, 5_000)
    said, random = as_messages(messages, eos), np.random.default_rng(seed)
    distances = meaning_distance, message_distance
    estimate = estimate or sampled_topsim(meanings, said, *distances, correlation, seed=seed)
    drawn = random.permutation(len(said))[:max_items]
    size = len(drawn)
    if math.isnan(estimate.value):
        return Inference(math.nan, math.nan, math.nan, size)
    pairs = both_pairs(to_numpy(meanings)[drawn], said.take(drawn), *distances)
    levels = [np.unique(condensed(one, size), return_inverse=True) for one in pairs]
    first, second = np.triu_indices(size, 1)

    def standardised(weights: np.ndarray) -> list[np.ndarray]:
        sides = []
        for values, ties in levels:
            counts = np.bincount(ties, weights)
            deviations = centred(values, counts, correlation)
            spread = math.sqrt(counts @ deviations**2)
            sides.append((deviations / (spread or math.nan))[ties])
        return sides

    x, y = standardised(np.ones(len(first)))
    observed, resampled = x @ y, []
    for _ in range(checks.whole_number("n_resamples", n_resamples)):
        # An item drawn twice makes no pair with itself, which would be at distance 0 on both sides.
        copies = np.bincount(random.integers(size, size=size), minlength=size).astype(np.float64)
        if (weights := copies[first] * copies[second]).any():
            resampled.append(weights @ np.multiply(*standardised(weights)))
    defined = [value for value in resampled if not math.isnan(value)]
    if not defined:
        return Inference(math.nan, math.nan, math.nan, size)
    tails = np.quantile(defined, [(1 - confidence) / 2, (1 + confidence) / 2]) - observed
    low, high = np.clip(estimate.value + tails * math.sqrt(size / estimate.n_items), -1, 1)

    # The last two are reused, because fresh memory for each permutation costs more than its sum.
    of_meanings, of_messages, by_row, permuted = np.zeros((4, size, size))
    of_meanings[first, second] = x
    of_messages[first, second] = of_messages[second, first] = y
    as_high = 1
    for _ in range(checks.whole_number("n_permutations", n_permutations)):
        order = random.permutation(size)
        of_messages.take(order, 0, by_row, "wrap").take(order, 1, permuted, "wrap")
        as_high += np.vdot(of_meanings, permuted) >= observed - 1e-12
    return Inference(float(low), float(high), float(as_high / (n_permutations + 1)), size)
