"""The paper's four graph schemes (section 3.2), as dense arrays.

Nodes 0 and 1 are the entities in reading order; nodes 2 and 3, if any, are their positions.
`adjacency[i, j]` is 1 where an edge runs from node i to node j.
"""

import numpy as np
from gymnasium.spaces import Box

from emcomm_envs.arrays import Array, Table
from emcomm_envs.worlds.views import View

SCHEMES = ("graph-posattr", "graph-leaves", "graph-edge", "graph-functor")

POSITIONS = np.array([[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 1, 0], [0, 1, 0, 1]], np.float32)
"""Each cell as (above, below, left, right)."""

_BOTH_WAYS = [(0, 1), (1, 0)]
_EDGES = {
    "graph-posattr": _BOTH_WAYS,
    "graph-leaves": [*_BOTH_WAYS, (2, 0), (3, 1)],
    "graph-edge": _BOTH_WAYS,
    "graph-functor": [(0, 2), (2, 1), (1, 3), (3, 0)],
}
_AUTHORS_LEAVES = [*_BOTH_WAYS, (2, 1), (1, 2), (3, 0), (0, 3)]


def relative_appearance(items: np.ndarray) -> np.ndarray:
    offsets = POSITIONS[items[:, 2]] - POSITIONS[items[:, 3]]
    return np.hstack([items[:, :2], offsets.astype(np.int64)])


class GraphView(View):
    kind = "graph"

    def __init__(self, scheme: str, n_shapes: int, authors_leaves: bool = False) -> None:
        self._relative = scheme in ("graph-edge", "graph-functor")
        edges = _AUTHORS_LEAVES if authors_leaves and scheme == "graph-leaves" else _EDGES[scheme]
        n_nodes = int(np.max(edges)) + 1
        width = n_shapes + (0 if scheme == "graph-edge" else 4)

        # A graph is the sum of what its shapes give and what its two cells give.
        entities = np.zeros((2, n_shapes, n_nodes, width), np.float32)
        for entity in range(2):
            entities[entity, :, entity, :n_shapes] = np.eye(n_shapes)
        self._entities = [Table(one) for one in entities]
        cells = np.stack(np.broadcast_arrays(POSITIONS[:, None], POSITIONS[None]), axis=2)
        cells = cells.reshape(16, 2, 4)
        positions = cells - cells[:, ::-1] if self._relative else cells
        layout = {
            "nodes": np.zeros((16, n_nodes, width), np.float32),
            "node_mask": np.ones((16, n_nodes), np.float32),
            "adjacency": np.zeros((16, n_nodes, n_nodes), np.float32),
        }
        sources, targets = np.transpose(edges)
        layout["adjacency"][:, sources, targets] = 1
        if scheme == "graph-edge":
            layout["edge_features"] = np.zeros((16, n_nodes, n_nodes, 4), np.float32)
            layout["edge_features"][:, sources, targets] = positions
        else:
            layout["nodes"][:, -2:, n_shapes:] = positions
        self._layout = {name: Table(values) for name, values in layout.items()}
        self.parts = {
            name: Box(-1 if values.min() < 0 else 0, 1, values.shape[1:], np.float32)
            for name, values in layout.items()
        }

    def __call__(self, rows: Array) -> dict[str, Array]:
        layout = 4 * rows[..., 2] + rows[..., 3]
        parts = {name: table[layout] for name, table in self._layout.items()}
        shapes = self._entities[0][rows[..., 0]] + self._entities[1][rows[..., 1]]
        return parts | {"nodes": parts["nodes"] + shapes}

    def appearance(self, rows: np.ndarray) -> np.ndarray:
        return relative_appearance(rows) if self._relative else rows
