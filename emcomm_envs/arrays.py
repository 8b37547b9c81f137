"""What lets one set of rules run on NumPy arrays and on torch tensors of any device."""

from typing import Any

import numpy as np

type Array = Any
"""A NumPy array or a torch tensor."""

_NUMPY = (np.ndarray, np.generic)


def namespace(array: Array) -> Any:
    """NumPy or torch, to suit `array`, with the same names for both: the array API namespace."""
    if isinstance(array, _NUMPY):
        return np
    import array_api_compat.torch

    return array_api_compat.torch


def arange(count: int, like: Array) -> Array:
    return namespace(like).arange(count, device=like.device)


def on_host(array: Array) -> bool:
    """Whether reading its values costs nothing."""
    return isinstance(array, _NUMPY) or (
        array.is_cpu and not namespace(array).compiler.is_compiling()
    )


def as_float(array: Array) -> Array:
    """Float32."""
    return array.astype(np.float32) if isinstance(array, _NUMPY) else array.float()


def one_hot(values: Array, size: int) -> Array:
    """Booleans, `size` for each value along the last axis, end to end. −1 gives none."""
    hot = values[..., None] == arange(size, values)
    return hot.reshape((*values.shape[:-1], values.shape[-1] * size))


def to_numpy(values: Any) -> np.ndarray:
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def row_ids(rows: np.ndarray) -> np.ndarray:
    """Numbers from 0 for the rows of a matrix, in lexicographic order; equal rows share one."""
    rows = _packed(rows) if rows.dtype.kind == "i" and rows.size else rows
    order = np.lexsort(rows.T[::-1])
    ordered = rows[order]
    ids = np.zeros(len(rows), np.int64)
    ids[order[1:]] = np.cumsum((ordered[1:] != ordered[:-1]).any(axis=1))
    return ids


def places_in(pool: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The index of each row among the distinct rows of `pool`, which holds them all."""
    if rows is pool:
        return np.arange(len(pool))
    ids = row_ids(np.concatenate([pool, rows]))
    return np.argsort(ids[: len(pool)])[ids[len(pool) :]]


def _packed(rows: np.ndarray) -> np.ndarray:
    """Several columns as the digits of one number, which keeps the order and saves sorts."""
    low = int(rows.min())
    base = int(rows.max()) - low + 1
    digits = 62 // base.bit_length()
    if digits < 2:
        return rows
    chunks = np.split(rows, range(digits, rows.shape[1], digits), axis=1)
    numbers = [(c.astype(np.int64) - low) @ base ** np.arange(c.shape[1])[::-1] for c in chunks]
    return np.stack(numbers, axis=1)


class Table:
    """A constant array that is copied once to each device that asks for it."""

    def __init__(self, values: Any) -> None:
        self.host = np.ascontiguousarray(values)
        self._copies: dict[Any, Array] = {}

    def like(self, array: Array) -> Array:
        if isinstance(array, _NUMPY):
            return self.host
        if array.device not in self._copies:
            self._copies[array.device] = namespace(array).asarray(self.host, device=array.device)
        return self._copies[array.device]

    def __getitem__(self, index: Array) -> Array:
        return self.like(index)[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.host,)
