"""Positional and bag-of-symbols disentanglement (Chaabouni et al., 2020)."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from emcomm_envs.metrics.information import entropy, information_with
from emcomm_envs.metrics.inputs import (
    PAD,
    Messages,
    as_language,
    undefined,
)


def posdis(meanings: Any, messages: Any, eos: Hashable | None = None) -> float:
    """How far each position of a message speaks of one attribute alone, from 0 to 1."""
    said, attributes = as_language(meanings, messages, eos)
    return _mean_gap("PosDis", "position", attributes, positions(said))


def bosdis(meanings: Any, messages: Any, eos: Hashable | None = None) -> float:
    """How far each symbol's count speaks of one attribute alone, from 0 to 1."""
    said, attributes = as_language(meanings, messages, eos)
    return _mean_gap("BosDis", "symbol's count", attributes, symbol_counts(said))


def positions(messages: Messages) -> np.ndarray:
    """`[position, message]`. Having ended counts as a symbol of its own."""
    return np.ascontiguousarray(messages.codes.T) - PAD


def symbol_counts(messages: Messages) -> Iterator[np.ndarray]:
    """For each symbol, how often each message has it."""
    rows, places = np.nonzero(messages.codes != PAD)
    symbols = messages.codes[rows, places].astype(np.min_scalar_type(len(messages.symbols)))
    ends = np.cumsum(np.bincount(symbols, minlength=len(messages.symbols)))
    for holders in np.split(rows[np.argsort(symbols, kind="stable")], ends)[:-1]:
        yield np.bincount(holders, minlength=len(messages))


def _mean_gap(
    score: str, unit: str, attributes: np.ndarray, columns: Iterable[np.ndarray]
) -> float:
    gaps = []
    for column in columns:
        if own := entropy(column):
            # The added zero is the runner-up when there is a single attribute.
            second, first = np.sort([0.0, 0.0, *information_with(column, attributes)])[-2:]
            gaps.append((first - second) / own)
    if not gaps:
        return undefined(score, f"no {unit} varies from message to message")
    return min(float(np.mean(gaps)), 1.0)
