"""The grid's splits. Items that differ only by a shift are always on the same side.

A *cast* is what the entities look like, in reading order, and a *layout* is their cells.
"""

import itertools
import math
from functools import cached_property
from typing import Any

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, Table, namespace, row_ids
from emcomm_envs.worlds.grid.board import Board
from emcomm_envs.worlds.holding_out import HoldOut
from emcomm_envs.worlds.splits import (
    MAX_LISTED,
    HashedSplit,
    ListedSplit,
    Split,
    combinations,
    members,
    n_leading,
)

_ANY = 2**62
_MOST_SHAPE_TUPLES, _SAMPLE = 2**23, 100_000


def distinct(digits: Array) -> Array:
    """Different values, from digits that each choose among those not yet taken."""
    values: list[Array] = []
    for i in reversed(range(digits.shape[-1])):
        first = digits[..., i]
        values = [first, *(later + (later >= first) for later in values)]
    return namespace(digits).stack(values, axis=-1)


def layouts(board: Board, count: int) -> np.ndarray:
    return np.array(list(itertools.combinations(range(board.n_cells), count)))


class PaperSplits:
    """Two plain entities on a 2×2 grid, with random items held out."""

    def __init__(self, board: Board, holding: HoldOut, by_item: bool) -> None:
        pairs, cells = np.argwhere(~np.eye(board.n_shapes, dtype=bool)), layouts(board, 2)
        self._items = np.hstack([pairs.repeat(len(cells), 0), np.tile(cells, (len(pairs), 1))])
        # Each relation gives up an equal share of the shape pairs, so both splits have every
        # layout equally often.
        relations = row_ids(board.arrangement(cells)).tolist()
        by_graph = np.stack([holding.at_random(len(pairs), one) for one in relations], axis=1)
        self._in_test = holding.at_random(len(self._items)) if by_item else by_graph.ravel()

    def __call__(self, name: str) -> Split:
        return ListedSplit(self._items[members(name, self._in_test)])


class RichSplits:
    """Any other grid. Each arrangement holds out its own share of the casts."""

    def __init__(self, board: Board, holding: HoldOut, shape_names: list[str]) -> None:
        self._board = board
        self._seed = holding.seed if holding.rule is None else None
        pairs = None if holding.rule is None else _held_out_pairs(holding, shape_names)
        self._strata = {}
        for count in range(board.fewest, board.most + 1):
            looks = [n for n in list(board.traits.values())[2:] for _ in range(count)]
            sizes = [*range(board.n_shapes, board.n_shapes - count, -1), *looks]
            leading = n_leading(sizes) if pairs is None else max(n_leading(sizes), count)
            n_heads = math.prod(sizes[:leading])
            if pairs is None:
                in_test = holding.at_random(n_heads, count)
            else:
                in_test = _with_any(pairs, sizes[:count])
                in_test = in_test.repeat(n_heads // len(in_test))
            self._strata[count] = sizes, leading, in_test
        if pairs is not None and board.most < 2:
            raise ValueError("hold_out needs items with two or more entities")

    def __call__(self, name: str) -> Split:
        casts = {
            count: HashedSplit(sizes, leading, heads, self._seed)
            for count, (sizes, leading, in_test) in self._strata.items()
            if len(heads := np.flatnonzero(members(name, in_test)))
        }
        board = self._board
        if not casts:
            return ListedSplit(np.zeros((0, len(board.attributes))))
        n_items = math.prod(self._strata[board.most][0]) * math.comb(board.n_cells, board.most)
        if board.fewest < board.most or n_items > MAX_LISTED:
            return UnlistedGrids(board, casts)
        cells, cast = layouts(board, board.most), casts[board.most]
        slots = np.arange(cast.size).repeat(len(cells))[:, None]
        items = _items(board, cast, slots, np.tile(cells, (cast.size, 1)))
        return ListedSplit(items[np.argsort(row_ids(items))])


def _held_out_pairs(holding: HoldOut, names: list[str]) -> np.ndarray:
    """A symmetric mask over pairs of shapes."""
    chosen: Any
    if holding.rule == "pairs":
        pairs = np.transpose(np.triu_indices(len(names), 1))
        chosen = pairs[holding.sparing(pairs)]
    elif all(isinstance(p, list) and len(p) == 2 and p[0] != p[1] for p in holding.rule):
        chosen = [[names.index(checks.one_of("shape", x, names)) for x in p] for p in holding.rule]
    else:
        raise ValueError(
            "on the grid, hold_out must be 'pairs' or a list of pairs of different shapes, such "
            f"as [{names[:2]}], not {holding.rule!r}"
        )
    mask = np.zeros((len(names),) * 2, bool)
    mask[*np.transpose(chosen)] = True
    return mask | mask.T


def _with_any(pairs: np.ndarray, sizes: list[int]) -> np.ndarray:
    """For each ordered choice of shapes, whether two of them are a marked pair."""
    if math.prod(sizes) > _MOST_SHAPE_TUPLES:
        raise ValueError(
            f"hold_out cannot list the ways to choose {len(sizes)} of {sizes[0]} shapes: "
            "lower n_entities, or use fewer shapes"
        )
    shapes = distinct(combinations(sizes).astype(np.int16))
    found = np.zeros(len(shapes), bool)
    for first, second in itertools.combinations(shapes.T, 2):
        found |= pairs[first, second]
    return found


def _items(board: Board, casts: HashedSplit, tickets: Array, cells: Array) -> Array:
    xp, count = namespace(cells), cells.shape[-1]
    digits = casts.rows(tickets, board.arrangement(cells))
    looks = [digits[..., i : i + count] for i in range(count, digits.shape[-1], count)]
    columns = []
    traits = [distinct(digits[..., :count]), cells, *looks]
    for values, absent in zip(traits, board.traits.values(), strict=True):
        columns += [values, *[values[..., :1] * 0 + absent] * (board.most - count)]
    return xp.concat(columns, axis=-1)


class UnlistedGrids(Split):
    """Each number of entities comes up equally often, and candidates all have the same number.

    A ticket is a slot, which of those numbers it has, and digits for the rest of the item.
    """

    def __init__(self, board: Board, casts: dict[int, HashedSplit]) -> None:
        self._board, self._casts = board, casts
        self._n_slots = Table([cast.fewest_slots for cast in casts.values()])
        longest = max(len(cast.radices.host) - 1 + count for count, cast in casts.items())
        self.radices = Table([_ANY, len(casts), *[_ANY] * longest])
        self._free_cells = Table(board.n_cells - np.arange(board.most))

    @property
    def size(self) -> int:
        n_cells = self._board.n_cells
        return sum(cast.size * math.comb(n_cells, count) for count, cast in self._casts.items())

    @property
    def fewest_slots(self) -> int:
        return int(self._n_slots.host.min())

    def rows(self, tickets: Array) -> Array:
        xp, items = namespace(tickets), None
        digits = xp.concat([tickets[..., :1], tickets[..., 2:]], axis=-1)
        for stratum, (count, cast) in enumerate(self._casts.items()):
            radices = cast.radices.like(tickets)
            cells = distinct(digits[..., -count:] % self._free_cells.like(tickets)[:count])
            own = digits[..., : len(radices)] % radices
            these = _items(self._board, cast, own, xp.sort(cells, axis=-1))
            items = these if items is None else xp.where(tickets[..., 1:2] == stratum, these, items)
        return items

    def draw_beside(self, tickets: Array, keys: Array) -> tuple[Array, Array]:
        drawn, strata = self.draw(keys), tickets[..., 1:2]
        columns = [drawn[..., :1], drawn[..., 1:2] * 0 + strata, drawn[..., 2:]]
        return namespace(keys).concat(columns, axis=-1), self._n_slots[strata[..., 0]]

    def survey(self, limit: int) -> np.ndarray:
        """The distinct items among `limit` draws."""
        tickets = self.draw(noise.round_keys(0, np.arange(limit)))
        return tickets[np.unique(row_ids(self.rows(tickets)), return_index=True)[1]]

    @cached_property
    def _sample(self) -> ListedSplit:
        return ListedSplit(self.rows(self.survey(_SAMPLE)))

    def commonest_share(self, attributes: tuple[int, ...]) -> float:
        return self._sample.commonest_share(attributes)
