"""Scores that line symbols up with concepts. A concept is one value of one attribute."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from emcomm_envs.metrics.disentanglement import positions
from emcomm_envs.metrics.inputs import as_language, count_matrix, undefined

MAX_CONCEPTS = 4_000
_MAX_CELLS = 2**26


def _one_hot(codes: np.ndarray) -> Any:
    """Sparse, with a column for each value of each column of `codes`."""
    sizes = codes.max(axis=0, initial=0) + 1
    return count_matrix(codes + np.cumsum(sizes) - sizes, int(sizes.sum()))


def _uses(meanings: Any, messages: Any, eos: Hashable | None) -> tuple[Any, Any]:
    """How often each message holds each symbol, and which meanings hold each concept."""
    said, attributes = as_language(meanings, messages, eos)
    return said.occurrences(), _one_hot(attributes)


def _too_large(words: Any, concepts: Any) -> str | None:
    if concepts.shape[1] > MAX_CONCEPTS or words.shape[1] * concepts.shape[1] > _MAX_CELLS:
        return f"{concepts.shape[1]:,} concepts and {words.shape[1]:,} symbols are too many"
    return None if words.nnz else "every message is empty"


def context_independence(meanings: Any, messages: Any, eos: Hashable | None = None) -> float:
    """Bogin, Geva and Berant (2018): 1 where each concept has a symbol of its own."""
    words, concepts = _uses(meanings, messages, eos)
    words = words.sign()
    if reason := _too_large(words, concepts):
        return undefined("Context independence", reason)
    together = (words.T @ concepts).toarray()
    concept_given_word = together / np.maximum(words.sum(axis=0), 1)[:, None]
    scores = concept_given_word * together / concepts.sum(axis=0)
    # Among equally telling symbols the commoner counts, so that their order does not matter.
    best = concept_given_word == concept_given_word.max(axis=0)
    return float((scores * best).max(axis=0).mean())


def concept_best_matching(meanings: Any, messages: Any, eos: Hashable | None = None) -> float:
    """Carmeli, Belinkov and Meir (2024): the share explained by the best one-to-one glossary."""
    from scipy.optimize import linear_sum_assignment

    words, concepts = _uses(meanings, messages, eos)
    if reason := _too_large(words, concepts):
        return undefined("Concept best matching", reason)
    together = (words.T @ concepts).toarray()
    matched = together[linear_sum_assignment(together, maximize=True)].sum()
    return float(matched / np.maximum(words.sum(axis=1), concepts.sum(axis=1)).sum())


def conflict_count(meanings: Any, messages: Any, eos: Hashable | None = None) -> float:
    """Kuciński et al. (2021): uses of a symbol for other than its principal value, when each
    attribute has the position that suits it best."""
    from scipy.optimize import linear_sum_assignment

    said, attributes = as_language(meanings, messages, eos)
    places = positions(said)[: said.lengths.max(initial=0)]
    if len(places) < attributes.shape[1]:
        return undefined(
            "Conflict count", "messages have fewer positions than there are attributes"
        )
    values = [_one_hot(column[:, None]) for column in attributes.T]
    conflicts = np.empty((len(places), len(values)))
    for row, place in zip(conflicts, places, strict=True):
        symbols = _one_hot(place[:, None]).T.tocsr()
        row[:] = [len(said) - (symbols @ one).max(axis=1).sum() for one in values]
    return float(conflicts[linear_sum_assignment(conflicts)].sum())


def tree_reconstruction_error(meanings: Any, messages: Any, eos: Hashable | None = None) -> float:
    """Andreas (2019), with addition and squared error, which have an exact optimum: the share of
    the one-hot messages' variance that no sum of one vector for each concept explains."""
    said, attributes = as_language(meanings, messages, eos)
    targets, concepts = _one_hot(positions(said).T), _one_hot(attributes)
    if reason := _too_large(targets, concepts):
        return undefined("Tree reconstruction error", reason)
    variance = targets.nnz - np.square(targets.sum(axis=0)).sum() / len(said)
    if variance < 1e-9:
        return undefined("Tree reconstruction error", "there is only one message")
    overlap = (concepts.T @ targets).toarray()
    vectors = np.linalg.pinv((concepts.T @ concepts).toarray(), 1e-10, hermitian=True) @ overlap
    return float(np.clip(round((targets.nnz - np.vdot(overlap, vectors)) / variance, 12), 0, 1))
