"""Scores of messages alone."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from emcomm_envs import checks
from emcomm_envs.metrics.distances import as_words
from emcomm_envs.metrics.information import whole_messages
from emcomm_envs.metrics.inputs import PAD, Messages, as_frequencies, as_messages, undefined
from emcomm_envs.metrics.topographic import centred


def length_frequency_correlation(
    messages: Any, eos: Hashable | None = None, frequencies: Any | None = None
) -> float:
    """Spearman's, over distinct messages. Zipf's law of abbreviation makes it negative.

    `frequencies` say how often each row comes up.
    """
    said = as_messages(messages, eos)
    _, firsts, which = np.unique(whole_messages(said), return_index=True, return_inverse=True)
    counts: np.ndarray = np.bincount(which, as_frequencies(frequencies, len(said)))
    # In single precision, so that rounding in the sums breaks no tie.
    firsts, counts = firsts[counts > 0], counts[counts > 0].astype(np.float32)
    for name, values in (("long", said.lengths[firsts]), ("frequent", counts)):
        if len(np.unique(values)) < 2:
            return undefined("Length against frequency", f"all messages are equally {name}")
    ranks = [centred(values, None, "spearman") for values in (said.lengths[firsts], counts)]
    return float(np.corrcoef(np.stack(ranks))[0, 1])


def word_boundaries(
    messages: Any, eos: Hashable | None = None, threshold: float = 0.0
) -> np.ndarray:
    """Harris's scheme, after Ueda, Ishii and Miyao (2023): `[message, k]` is true where a word
    ends after k symbols, because some context's branching entropy rises there by over `threshold`.
    """
    checks.real_number("threshold", threshold)
    said = as_messages(messages, eos)
    count, longest = said.codes.shape
    following = np.pad(said.codes, ((0, 0), (0, 1)), constant_values=PAD).ravel()
    boundaries = np.zeros(len(following), bool)
    # Every n-gram at once, growing by a symbol each time: where it ends, and which n-gram it is.
    ends = np.flatnonzero(following != PAD)
    grams, before = np.zeros(len(ends), np.int64), np.full(len(ends), np.inf)
    for length in range(longest):
        extended = grams * len(said.symbols) + following[ends]
        distinct, longer, counts = _numbered(extended)
        contexts = distinct // max(len(said.symbols), 1)
        shares = counts / np.bincount(contexts, counts)[contexts]
        branching = np.bincount(contexts, -shares * np.log2(shares))[grams]
        boundaries[ends[branching - before > threshold + 1e-12]] = True
        # An n-gram seen once has no branching, and nor has anything that it grows into.
        growing = (following[ends + 1] != PAD) & (counts[longer] > 1)
        before = branching[growing] if length else before[growing]
        ends, grams = ends[growing] + 1, longer[growing]
    return boundaries.reshape(count, longest + 1)[:, :longest]


def _numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if keys.max(initial=0) > 8 * len(keys):
        return np.unique(keys, return_inverse=True, return_counts=True)
    counts = np.bincount(keys)
    return np.flatnonzero(counts), (np.cumsum(counts > 0) - 1)[keys], counts[counts > 0]


def speaker_agreement(languages: Sequence[Any], eos: Hashable | None = None) -> float:
    """1 − edit distance over the longer length, averaged over items and pairs of speakers.

    Each language holds one speaker's messages for the same items, in the same order.
    """
    spoken = [as_messages(messages, eos) for messages in languages]
    if len(spoken) < 2 or len(set(map(len, spoken))) > 1 or not len(spoken[0]):
        raise ValueError("agreement needs two or more speakers, each with a message for every item")
    shared: dict[Hashable, int] = {}
    renumbered = [
        [shared.setdefault(x, len(shared)) for x in one.symbols.tolist()] for one in spoken
    ]
    speakers = [
        as_words(Messages(np.array([*numbers, PAD])[one.codes], np.arange(len(shared))))
        for one, numbers in zip(spoken, renumbered, strict=True)
    ]
    scorer = Levenshtein.normalized_similarity
    pairs = combinations(speakers, 2)
    return float(np.mean([cpdist(*pair, scorer=scorer, dtype=np.float64).mean() for pair in pairs]))
