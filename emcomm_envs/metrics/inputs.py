"""Turning the meanings and messages that users have into arrays."""

import math
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from emcomm_envs.arrays import to_numpy

PAD = -1
MAX_SYMBOLS = 200_000_000
"""The most that the number of messages times the longest length may come to."""


class UndefinedScoreWarning(RuntimeWarning):
    """A score has no value for this language, and is NaN."""


def undefined(score: str, reason: str) -> float:
    warnings.warn(f"{score} is undefined: {reason}", UndefinedScoreWarning, stacklevel=3)
    return math.nan


def codes_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers from 0 that stand for the values, and the distinct values."""
    if values.dtype.kind in "iu" and values.size and 0 <= values.min() <= values.max() < 2**16:
        present = np.bincount(values.ravel().astype(np.int64, copy=False)) > 0
        return (np.cumsum(present) - 1)[values], np.flatnonzero(present)
    if values.dtype.kind == "O":
        seen: dict[Hashable, int] = {}
        codes = np.array([seen.setdefault(value, len(seen)) for value in values.flat], np.int64)
        return codes.reshape(values.shape), np.fromiter(seen, object, len(seen))
    distinct, codes = np.unique(values, return_inverse=True)
    return codes.reshape(values.shape), distinct


def count_matrix(codes: np.ndarray, width: int) -> Any:
    """How often each row holds each code, as a sparse matrix. Padding does not count."""
    from scipy.sparse import csr_array

    present = codes != PAD
    starts = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
    matrix = csr_array((np.ones(starts[-1]), codes[present], starts), (len(codes), width))
    matrix.sum_duplicates()
    return matrix


@dataclass(frozen=True)
class Messages:
    """Messages of any lengths, as indices into `symbols`, padded on the right with `PAD`."""

    codes: np.ndarray
    symbols: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return (self.codes != PAD).sum(axis=1)

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, index: Any) -> "Messages":
        return Messages(self.codes[index], self.symbols)

    def tolist(self) -> list[list[Any]]:
        if not len(self.symbols):
            return [[] for _ in range(len(self))]
        rows = self.symbols[self.codes].tolist()
        return [row[:length] for row, length in zip(rows, self.lengths.tolist(), strict=True)]

    def occurrences(self) -> Any:
        """A sparse `[message, symbol]` matrix of counts."""
        return count_matrix(self.codes, len(self.symbols))

    def renamed(self, names: Sequence[Hashable]) -> "Messages":
        """With a new name for each symbol. Symbols with one name become one."""
        codes, symbols = codes_of(np.fromiter(names, object, len(names)))
        return Messages(np.append(codes, PAD)[self.codes], symbols)

    def without(self, symbol: Hashable) -> "Messages":
        dropped = np.append([name == symbol for name in self.symbols.tolist()], True)[self.codes]
        order = np.argsort(dropped, axis=1, kind="stable")
        codes = np.take_along_axis(np.where(dropped, PAD, self.codes), order, axis=1)
        return Messages(codes, self.symbols)

    def cut_at(self, eos: Hashable) -> "Messages":
        ends = np.flatnonzero([symbol == eos for symbol in self.symbols.tolist()])
        if not len(ends):
            if len(self.symbols) and isinstance(eos, str) != isinstance(self.symbols[0], str):
                raise ValueError(f"eos={eos!r} cannot match symbols such as {self.symbols[0]!r}")
            return self
        codes = np.where((self.codes == ends[0]).cumsum(axis=1) > 0, PAD, self.codes)
        return Messages(codes, self.symbols)


def as_messages(messages: Any, eos: Hashable | None = None) -> Messages:
    """Accepts a matrix, a tensor, lists of symbols, or strings whose letters are the symbols."""
    if not isinstance(messages, Messages):
        messages = _encode(messages)
    return messages if eos is None else messages.cut_at(eos)


def _encode(messages: Any) -> Messages:
    if isinstance(messages, str):
        raise ValueError("messages must be a list of messages, not one string")
    if not isinstance(messages, Sequence):
        messages = to_numpy(messages)
        if messages.ndim > 2:
            raise ValueError(
                f"messages must be symbols, but have shape {messages.shape}: "
                "take argmax(-1) of one-hot messages"
            )
        if messages.ndim == 2:
            return Messages(*codes_of(_without_gaps("messages", messages)))
    rows = [row.tolist() if hasattr(row, "tolist") else row for row in messages]
    rows = [row if isinstance(row, Sequence) else [row] for row in rows]
    lengths = np.array([len(row) for row in rows], np.int64)
    longest = int(lengths.max(initial=0))
    if longest * len(rows) > MAX_SYMBOLS:
        raise ValueError(
            f"{len(rows):,} messages of up to {longest:,} symbols are past the limit of "
            f"{MAX_SYMBOLS:,} for their product"
        )
    flat, symbols = codes_of(np.fromiter(chain.from_iterable(rows), object, lengths.sum()))
    codes = np.full((len(rows), longest), PAD)
    codes[np.arange(longest) < lengths[:, None]] = flat
    return Messages(codes, _without_gaps("messages", symbols))


def as_meanings(meanings: Any, n_messages: int) -> np.ndarray:
    """A matrix with one row for each message. Images are flattened."""
    try:
        values = to_numpy(meanings)
    except ValueError:
        raise ValueError("every meaning must have the same number of attributes") from None
    if not values.ndim or len(values) != n_messages:
        count = len(values) if values.ndim else "no"
        raise ValueError(f"there are {count} meanings for {n_messages} messages")
    return _without_gaps("meanings", values.reshape(n_messages, math.prod(values.shape[1:])))


def as_frequencies(frequencies: Any | None, n_messages: int) -> np.ndarray | None:
    if frequencies is None:
        return None
    values = to_numpy(frequencies)
    fitting = values.shape == (n_messages,) and values.dtype.kind in "iuf"
    if not (fitting and np.isfinite(values).all() and (values >= 0).all() and values.any()):
        raise ValueError(
            f"frequencies must be {n_messages} numbers, one for each message, with none negative "
            "and not all 0"
        )
    return values.astype(np.float64)


def attribute_codes(meanings: np.ndarray) -> np.ndarray:
    """Each attribute's values as numbers from 0."""
    codes = np.empty(meanings.shape, np.int64, order="F")
    for i, column in enumerate(meanings.T):
        codes[:, i] = codes_of(column)[0]
    return codes


def as_language(meanings: Any, messages: Any, eos: Hashable | None) -> tuple[Messages, np.ndarray]:
    """The messages and the attributes' codes, for scores that take attributes as categories."""
    said = as_messages(messages, eos)
    values = as_meanings(meanings, len(said))
    if is_continuous(values):
        raise ValueError("this score needs categories, and these meanings are continuous: bin them")
    return said, attribute_codes(values)


def is_continuous(meanings: np.ndarray) -> bool:
    """Whether a column has fractions, with too many different values to be levels of a factor."""
    for column in meanings.T if meanings.dtype.kind in "fO" else ():
        if isinstance(next(iter(column), None), float | np.floating):
            values = np.unique(column.astype(np.float64))
            if (values % 1).any() and len(values) > max(16, len(column) ** 0.5):
                return True
    return False


def _without_gaps(name: str, values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ValueError(f"{name} contain NaN or infinity")
    if values.dtype.kind == "O" and any(x is None or x != x for x in values.flat):
        raise ValueError(f"{name} contain missing values (None or NaN)")
    return values
