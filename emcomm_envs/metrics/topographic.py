"""Topographic similarity (Brighton and Kirby, 2006), exact over all pairs."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import to_numpy
from emcomm_envs.metrics.distances import Distance, Pairs, meaning_pairs, message_pairs
from emcomm_envs.metrics.inputs import Messages, as_meanings, as_messages, is_continuous, undefined

MAX_ITEMS = 200_000
MAX_RANKED_ITEMS = 12_000
"""Continuous distances must all be held and sorted, at about 60 bytes a pair."""
_BLOCK_PAIRS = 2**20
_MAX_CELLS = 2**22


def topsim(
    meanings: Any,
    messages: Any,
    meaning_distance: Distance = "hamming",
    message_distance: Distance = "edit",
    correlation: str = "spearman",
    eos: Hashable | None = None,
) -> float:
    """The correlation between the distances of all pairs of meanings and of their messages.

    A distance is a name from `DISTANCES` or a function of two items. `"edit"` is Levenshtein
    distance over the pair's mean length. With `eos`, each message is cut before that symbol.
    """
    checks.one_of("correlation", correlation, ("spearman", "pearson"))
    said = as_messages(messages, eos)
    as_meanings(meanings, len(said))
    if len(said) < 3:
        return undefined("TopSim", "it needs at least three items")
    return correlate(
        *both_pairs(meanings, said, meaning_distance, message_distance), len(said), correlation
    )


def both_pairs(
    meanings: Any, said: Messages, meaning_distance: Distance, message_distance: Distance
) -> tuple[Pairs, Pairs]:
    meant = to_numpy(meanings)  # unflattened, as a caller's own function expects
    if meaning_distance == "hamming" and is_continuous(meant.reshape(len(meant), -1)):
        raise ValueError(
            "Hamming distance needs categories, and these meanings are continuous: "
            "choose the meaning_distance (--meaning-distance) 'euclidean' or 'cosine'"
        )
    return meaning_pairs(meant, meaning_distance), message_pairs(said, message_distance)


def correlate(meanings: Pairs, messages: Pairs, n_items: int, correlation: str) -> float:
    if (
        meanings.levels is not None
        and messages.levels is not None
        and len(meanings.levels) * len(messages.levels) <= _MAX_CELLS
    ):
        _require_at_most(MAX_ITEMS, n_items)
        counts = joint_counts(meanings, messages, n_items)
        x = centred(meanings.levels, counts.sum(axis=1), correlation)
        y = centred(messages.levels, counts.sum(axis=0), correlation)
        moments = x @ counts @ y, counts.sum(axis=1) @ x**2, counts.sum(axis=0) @ y**2
    else:
        _require_at_most(MAX_RANKED_ITEMS, n_items)
        x = centred(condensed(meanings, n_items), None, correlation)
        y = centred(condensed(messages, n_items), None, correlation)
        moments = x @ y, x @ x, y @ y
    covariance, meaning_spread, message_spread = moments
    for name, spread in (("messages", message_spread), ("meanings", meaning_spread)):
        if not spread:
            return undefined("TopSim", f"all pairs of {name} are equally far apart")
    return float(np.clip(covariance / np.sqrt(meaning_spread * message_spread), -1, 1))


def _require_at_most(limit: int, n_items: int) -> None:
    if n_items > limit:
        raise ValueError(
            f"exact TopSim with these distances takes at most {limit:,} items, not {n_items:,}: "
            "score a sample"
        )


def _strips(n_items: int) -> Iterator[tuple[slice, slice]]:
    """Blocks that cover the upper triangle. Each begins with a square on the diagonal."""
    height = max(1, min(_BLOCK_PAIRS // n_items, 128))
    for start in range(0, n_items, height):
        yield slice(start, min(start + height, n_items)), slice(start, n_items)


def joint_counts(first: Pairs, second: Pairs, n_items: int) -> np.ndarray:
    """How many pairs of items lie at each level of the first distance and of the second."""
    assert first.levels is not None
    assert second.levels is not None
    n_cells = len(first.levels) * len(second.levels)
    counts = np.zeros(n_cells + 1, np.int64)
    for rows, columns in _strips(n_items):
        cells = first.block(rows, columns).astype(np.min_scalar_type(n_cells))
        cells *= len(second.levels)
        np.add(cells, second.block(rows, columns), out=cells, casting="unsafe")
        cells[:, : len(cells)][np.tri(len(cells), dtype=bool)] = n_cells  # a cell to throw away
        counts += np.bincount(cells.ravel(), minlength=n_cells + 1)
    return counts[:-1].reshape(len(first.levels), -1).astype(np.float64)


def condensed(pairs: Pairs, n_items: int) -> np.ndarray:
    """The distance of every pair, in the order of SciPy's `pdist`."""
    blocks = (pairs.distances(rows, columns) for rows, columns in _strips(n_items))
    return np.concatenate([block[np.triu(np.ones(block.shape, bool), 1)] for block in blocks])


def centred(values: np.ndarray, counts: np.ndarray | None, correlation: str) -> np.ndarray:
    """The values or their mean ranks, less the mean. Exactly zero if all that occur are equal."""
    occurring = values if counts is None else values[counts > 0]
    if occurring.min() == occurring.max():
        return np.zeros(len(values))
    if correlation == "spearman":
        tie = np.unique(values, return_inverse=True)[1]
        sizes = np.bincount(tie, counts)
        values = (np.cumsum(sizes) - sizes / 2)[tie]
    return values - np.average(values, weights=counts)
