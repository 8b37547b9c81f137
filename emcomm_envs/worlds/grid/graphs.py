"""The paper's four graph schemes (section 3.2), as dense arrays.

The first nodes are the entities in reading order, and any others are positions or relations.
`adjacency[i, j]` is 1 where an edge runs from node i to node j.
"""

import itertools

import numpy as np
from gymnasium.spaces import Box

from emcomm_envs.arrays import Array, Table, namespace
from emcomm_envs.worlds.grid.board import Board
from emcomm_envs.worlds.views import View

SCHEMES = ("graph-posattr", "graph-leaves", "graph-edge", "graph-functor")

_AUTHORS_LEAVES = [(0, 1), (1, 0), (2, 1), (1, 2), (3, 0), (0, 3)]


def _wiring(scheme: str, count: int) -> tuple[list[tuple[int, int]], list[int]]:
    """The edges, and for each node the last of the entities that it needs."""
    entities = list(range(count))
    pairs = list(itertools.permutations(entities, 2))
    if scheme == "graph-leaves":
        return [*pairs, *((count + i, i) for i in entities)], entities * 2
    if scheme == "graph-functor":
        paths = [((i, node), (node, j)) for node, (i, j) in enumerate(pairs, count)]
        return [edge for path in paths for edge in path], [*entities, *map(max, pairs)]
    return pairs, entities


def _positions(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's one-hot row and column; and how far one cell is above, below, left and right of
    another, as a share of the grid. An absent entity's cell, the last, has zeros."""
    lines = np.stack(np.divmod(np.arange(side**2), side), axis=1)
    absolute = np.eye(side)[lines].reshape(-1, 2 * side)
    relative = (lines - lines[:, None]).repeat(2, axis=-1) * (1, -1, 1, -1) / (side - 1)
    return np.pad(absolute, ((0, 1), (0, 0))), np.pad(relative, ((0, 1), (0, 1), (0, 0)))


class GraphView(View):
    kind = "graph"

    def __init__(self, scheme: str, board: Board, authors_leaves: bool = False) -> None:
        self._scheme, self._board, most = scheme, board, board.most
        self._relative = scheme in ("graph-edge", "graph-functor")
        self.hides = tuple(range(most, 2 * most)) if self._relative else ()
        self.padded = board.fewest < most
        edges, needs = _wiring(scheme, most)
        edges = _AUTHORS_LEAVES if authors_leaves and scheme == "graph-leaves" else edges
        linked = np.zeros((len(needs),) * 2, np.float32)
        linked[*np.array(edges, np.int64).reshape(-1, 2).T] = 1
        masks = (np.array(needs) < np.arange(most + 1)[:, None]).astype(np.float32)
        self._masks, self._edges = Table(masks), Table(linked * masks[:, None] * masks[..., None])
        self._pairs = Table(np.flatnonzero(~np.eye(most, dtype=bool)))

        # A node's features are its shape, colour and size, one-hot, and then a position.
        absolute, relative = _positions(board.side)
        looks = {name: np.eye(n + 1, n) for name, n in board.traits.items() if name != "position"}
        position = {"graph-edge": absolute[:, :0], "graph-functor": relative}.get(scheme, absolute)
        blocks = looks | {"position": position}
        ends = np.cumsum([block.shape[-1] for block in blocks.values()]).tolist()
        self._features = {}
        for (name, block), end in zip(blocks.items(), ends, strict=True):
            wide = np.zeros((*block.shape[:-1], ends[-1]), np.float32)
            wide[..., end - block.shape[-1] : end] = block
            self._features[name] = Table(wide)
        self._relations = Table(relative.astype(np.float32))

        least = -1 if scheme == "graph-functor" else 0
        self.parts = {
            "nodes": Box(least, 1, (len(needs), ends[-1]), np.float32),
            "node_mask": Box(0, 1, (len(needs),), np.float32),
            "adjacency": Box(0, 1, linked.shape, np.float32),
        }
        if scheme == "graph-edge":
            self.parts["edge_features"] = Box(-1, 1, (most, most, 4), np.float32)

    def __call__(self, rows: Array) -> dict[str, Array]:
        xp, traits = namespace(rows), self._board.by_trait(rows)
        cells, places = traits.pop("position"), self._features["position"].like(rows)
        nodes, *others = (self._features[name][values] for name, values in traits.items())
        nodes = sum(others, nodes)
        count = (cells < self._board.n_cells).sum(-1)
        parts = {"node_mask": self._masks[count], "adjacency": self._edges[count]}
        if self._scheme == "graph-posattr":
            nodes = nodes + places[cells]
        elif self._scheme == "graph-leaves":
            nodes = xp.concat([nodes, places[cells]], axis=-2)
        elif self._scheme == "graph-functor":
            pairs, most = self._pairs.like(rows), self._board.most
            relations = places[cells[..., pairs // most], cells[..., pairs % most]]
            nodes = xp.concat([nodes, relations], axis=-2)
        else:
            parts["edge_features"] = self._relations.like(rows)[
                cells[..., None], cells[..., None, :]
            ]
        return {"nodes": nodes} | parts

    def appearance(self, rows: np.ndarray) -> np.ndarray:
        return self._board.relative_appearance(rows) if self._relative else rows
