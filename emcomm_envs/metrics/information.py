"""Entropy and mutual information, in bits, and the scores made of them."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from emcomm_envs.arrays import row_ids
from emcomm_envs.metrics.inputs import Messages, as_frequencies, as_language, as_messages, undefined


def entropy(codes: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The plug-in entropy of non-negative integers."""
    dense = codes.max(initial=0) < 8 * len(codes) + 1024
    if dense or weights is not None:
        counts = np.bincount(codes, weights)
    else:
        counts = np.unique(codes, return_counts=True)[1]
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log2(1 / shares))


def information_with(column: np.ndarray, attributes: np.ndarray) -> np.ndarray:
    """The mutual information between one column and each attribute."""
    own, width = entropy(column), int(column.max(initial=0)) + 1
    shared = [own + entropy(values) - entropy(values * width + column) for values in attributes.T]
    return np.maximum(shared, 0.0)


def conditional_information(first: np.ndarray, second: np.ndarray, given: np.ndarray) -> float:
    """The plug-in I(first; second | given), between the whole rows of three matrices."""

    def beside(*parts: np.ndarray) -> float:
        return entropy(_whole(np.hstack([given, *parts]).astype(np.int64)))

    return max(0.0, beside(first) + beside(second) - beside(first, second) - beside())


def whole_messages(messages: Messages) -> np.ndarray:
    """A number for each message, shared by equal ones."""
    return _whole(messages.codes)


def _whole(rows: np.ndarray) -> np.ndarray:
    return row_ids(rows) if rows.shape[1] else np.zeros(len(rows), np.int64)


def _pair(meanings: Any, messages: Any, eos: Hashable | None) -> tuple[np.ndarray, np.ndarray]:
    said, attributes = as_language(meanings, messages, eos)
    return _whole(attributes), whole_messages(said)


def message_entropy(
    messages: Any, eos: Hashable | None = None, frequencies: Any | None = None
) -> float:
    """The entropy of whole messages. `frequencies` say how often each row comes up."""
    said = as_messages(messages, eos)
    return entropy(whole_messages(said), as_frequencies(frequencies, len(said)))


def mutual_information(meanings: Any, messages: Any, eos: Hashable | None = None) -> np.ndarray:
    """Between the whole message and each attribute."""
    said, attributes = as_language(meanings, messages, eos)
    return information_with(whole_messages(said), attributes)


def ambiguity(meanings: Any, messages: Any, eos: Hashable | None = None) -> float:
    """H(meaning | message) / H(meaning): 0 where no message has two meanings."""
    meant, said = _pair(meanings, messages, eos)
    return _share_left_open("Ambiguity", "meaning", meant, said)


def synonymy(meanings: Any, messages: Any, eos: Hashable | None = None) -> float:
    """H(message | meaning) / H(message): 0 where no meaning has two messages."""
    meant, said = _pair(meanings, messages, eos)
    return _share_left_open("Synonymy", "message", said, meant)


def _share_left_open(score: str, name: str, unknown: np.ndarray, given: np.ndarray) -> float:
    if not (own := entropy(unknown)):
        return undefined(score, f"there is only one {name}")
    return round(float(1 - information_with(unknown, given[:, None])[0] / own), 12) + 0.0


def adjusted_mutual_information(meanings: Any, messages: Any, eos: Hashable | None = None) -> float:
    """Between whole meanings and whole messages: 1 for a one-to-one code, 0 for a shuffled one."""
    meant, said = _pair(meanings, messages, eos)
    if min(meant.max(initial=0), said.max(initial=0)) == 0:
        return undefined("AMI", "there is only one meaning or one message")
    if meant.max() + 1 == len(meant):
        return undefined("AMI", "no meaning occurs twice, so every shuffle scores the same")
    expected = _expected_information(np.bincount(meant), np.bincount(said))
    room = (entropy(meant) + entropy(said)) / 2 - expected
    return float((information_with(meant, said[:, None])[0] - expected) / room)


def _expected_information(first_sizes: np.ndarray, second_sizes: np.ndarray) -> float:
    """Vinh, Epps and Bailey's sum, once for each pair of class *sizes*.

    scikit-learn sums over each pair of classes, which takes minutes for a few thousand messages.
    """
    from scipy.special import gammaln

    total, expected = int(first_sizes.sum()), 0.0
    log_factorial = gammaln(np.arange(total + 1) + 1)

    def log_choose(n: Any, k: Any) -> Any:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    sizes, repeats = np.unique(second_sizes, return_counts=True)
    for a, a_repeats in zip(*np.unique(first_sizes, return_counts=True), strict=True):
        # Overlaps further than this from their mean have a chance below 1e-20.
        mean = a * sizes / total
        reach = 10 * np.sqrt(mean) + 40
        low = np.maximum(np.maximum(1, a + sizes - total), mean - reach).astype(np.int64)
        spans = np.minimum(np.minimum(a, sizes), mean + reach).astype(np.int64) - low + 1
        b = sizes.repeat(spans)
        overlap = np.arange(spans.sum()) + (low - np.cumsum(spans) + spans).repeat(spans)
        chance = log_choose(a, overlap) + log_choose(total - a, b - overlap) - log_choose(total, b)
        gain = overlap / total * np.log2(total * overlap / (a * b))
        expected += a_repeats * (repeats.repeat(spans) * np.exp(chance)) @ gain
    return float(expected)
