"""Distances between all pairs of meanings or messages, a block of pairs at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from emcomm_envs import checks
from emcomm_envs.metrics.inputs import PAD, Messages, as_messages, attribute_codes, is_continuous


@dataclass(frozen=True)
class Circular:
    """Hamming distance, except that an attribute with a period adds its shorter arc, as a share of
    half the period."""

    periods: Sequence[float | None]


Distance = str | Callable[[Any, Any], float] | Circular

_EDIT_DISTANCES = ("edit", "edit-max", "levenshtein")
DISTANCES = ("hamming", "cosine", "euclidean", *_EDIT_DISTANCES)
LONG_MESSAGE = 16
"""Symbols beyond which edit distances are most of a TopSim's time."""
_MAX_LEVELS = 2**16


@dataclass(frozen=True)
class Pairs:
    block: Callable[[slice, slice], np.ndarray]
    """The matrix between two ranges of items: distances, or indices into `levels`."""
    levels: np.ndarray | None = None
    """Every value that the distance can take, where those are few."""

    def distances(self, rows: slice, columns: slice) -> np.ndarray:
        block = self.block(rows, columns)
        return block if self.levels is None else self.levels[block]


def meaning_pairs(meanings: np.ndarray, distance: Distance) -> Pairs:
    if callable(distance):
        return _called(meanings, distance)
    if isinstance(distance, Circular):
        return _circular(meanings, distance.periods)
    checks.one_of("meaning_distance", distance, DISTANCES)
    meanings = meanings.reshape(len(meanings), -1)
    if distance in _EDIT_DISTANCES:
        return _edit(as_messages(meanings), distance)
    if distance == "hamming":
        return _hamming(attribute_codes(meanings))
    return _geometric(meanings, distance)


def message_pairs(messages: Messages, distance: Distance) -> Pairs:
    if callable(distance):
        return _called([np.array(message) for message in messages.tolist()], distance)
    distance = checks.one_of("message_distance", distance, DISTANCES)
    if distance in _EDIT_DISTANCES:
        return _edit(messages, distance)
    if distance == "hamming":
        return _hamming(messages.codes - PAD)
    if len(set(messages.lengths.tolist())) > 1:
        raise ValueError(f"{distance} distance needs messages of one length: use 'edit'")
    return _geometric(np.array(messages.tolist()), distance)


def _called(items: Sequence[Any] | np.ndarray, distance: Callable[[Any, Any], float]) -> Pairs:
    def block(rows: slice, columns: slice) -> np.ndarray:
        firsts, seconds = range(len(items))[rows], range(len(items))[columns]
        values = np.zeros((len(firsts), len(seconds)))
        for row, i in zip(values, firsts, strict=True):
            row[:] = [distance(items[i], items[j]) if i < j else 0 for j in seconds]
        if not np.isfinite(values).all():
            raise ValueError("the distance function returned NaN or infinity")
        return values

    return Pairs(block)


def _hamming(codes: np.ndarray) -> Pairs:
    width = codes.shape[1]
    columns_first = np.ascontiguousarray(codes.T, np.min_scalar_type(codes.max(initial=0)))

    def block(rows: slice, columns: slice) -> np.ndarray:
        counts = np.zeros((len(codes[rows]), len(codes[columns])), np.min_scalar_type(width))
        for values in columns_first:
            counts += (values[rows, None] != values[columns]).view(np.uint8)
        return counts

    return Pairs(block, np.arange(width + 1.0))


def _circular(meanings: np.ndarray, periods: Sequence[float | None]) -> Pairs:
    wraps = np.array([period is not None for period in periods])
    if is_continuous(meanings[:, ~wraps]):
        raise ValueError("beside circular attributes, the others must be categories: bin them")
    others = _hamming(attribute_codes(meanings[:, ~wraps]))
    turns = meanings[:, wraps].astype(np.float64) / [x for x in periods if x is not None]

    def block(rows: slice, columns: slice) -> np.ndarray:
        total = others.distances(rows, columns)
        for turn in turns.T:
            total += 1 - np.abs(1 - 2 * ((turn[rows, None] - turn[columns]) % 1))
        return total.round(9)  # equal arcs must tie

    return Pairs(block)


def as_words(messages: Messages) -> list[Any]:
    """In the form that rapidfuzz reads fastest: strings, unless the symbols outnumber letters."""
    (count, width), lengths = messages.codes.shape, messages.lengths.tolist()
    if len(messages.symbols) >= 0xD800:
        return [row[:length] for row, length in zip(messages.codes.tolist(), lengths, strict=True)]
    text = messages.codes.clip(0).astype("<u4").tobytes().decode("utf-32-le")
    return [text[i * width : i * width + lengths[i]] for i in range(count)]


def _edit(messages: Messages, name: str) -> Pairs:
    lengths = messages.lengths
    longest = int(lengths.max())
    words, workers = as_words(messages), -1 if longest > LONG_MESSAGE else 1

    def edits(rows: slice, columns: slice) -> np.ndarray:
        dtype = np.min_scalar_type(longest)
        return cdist(
            words[rows], words[columns], scorer=Levenshtein.distance, dtype=dtype, workers=workers
        )

    if name == "levenshtein":
        return Pairs(edits, np.arange(longest + 1.0))
    if lengths.min() == longest:
        return Pairs(edits, np.arange(longest + 1.0) / max(longest, 1))

    def twice_the_length(rows: slice, columns: slice) -> np.ndarray:
        first, second = narrow[rows, None], narrow[columns]
        return first + second if name == "edit" else 2 * np.maximum(first, second)

    n_sums = 2 * longest + 1
    narrow = lengths.astype(np.min_scalar_type(n_sums * (longest + 1)))
    if n_sums * (longest + 1) > _MAX_LEVELS:
        return Pairs(lambda r, c: 2.0 * edits(r, c) / np.maximum(twice_the_length(r, c), 1))
    levels = 2 * np.arange(longest + 1) / np.maximum(np.arange(n_sums), 1)[:, None]
    return Pairs(lambda r, c: twice_the_length(r, c) * (longest + 1) + edits(r, c), levels.ravel())


def _geometric(points: np.ndarray, name: str) -> Pairs:
    try:
        points = points.astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} distance needs numbers: use 'hamming' for text") from None
    squares = np.einsum("ij,ij->i", points, points)
    largest = squares.max()
    # Sums of products of whole numbers are exact, so rounding cannot break a tie.
    whole = largest < 2**50 and bool((points == np.round(points)).all())

    def products(rows: slice, columns: slice) -> np.ndarray:
        return points[rows] @ points[columns].T

    def squared_distances(rows: slice, columns: slice) -> np.ndarray:
        return squares[rows, None] + squares[columns] - 2 * products(rows, columns)

    def cosine_distances(rows: slice, columns: slice) -> np.ndarray:
        dots = products(rows, columns)
        return 1 - np.sign(dots) * np.sqrt(dots**2 / (squares[rows, None] * squares[columns]))

    if name == "cosine" and not squares.all():
        raise ValueError(
            f"cosine distance is undefined for the all-zero row {squares.argmin()}: "
            "use 'hamming' for attribute values"
        )
    if not whole and points.shape[1] <= 64:  # beyond that, matrix products are far faster
        from scipy.spatial import distance

        return Pairs(lambda rows, columns: distance.cdist(points[rows], points[columns], name))
    if whole and 4 * largest < _MAX_LEVELS and (name == "euclidean" or squares.min() == largest):
        steps = np.arange(4 * largest + 1)
        levels = np.sqrt(steps) if name == "euclidean" else steps / (2 * largest)
        return Pairs(lambda r, c: squared_distances(r, c).astype(np.uint16), levels)
    if name == "cosine":
        return Pairs(cosine_distances)
    return Pairs(lambda rows, columns: np.sqrt(squared_distances(rows, columns).clip(0)))
