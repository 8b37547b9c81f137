"""Several speakers, and which of them each listener hears."""

import re
from typing import Any

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, Table, arange, namespace
from emcomm_envs.options import Part, option

MAX_SPEAKERS, MAX_PAIRS = 1_000, 1_000_000
_AGENT = re.compile(r"(speaker|listener)_(0|[1-9][0-9]{0,3})")


class Population:
    """Every speaker describes the target, and each listener hears one of them, drawn each round."""

    def __init__(
        self, n_speakers: int | None, n_listeners: int, graph: list[list[float]] | None
    ) -> None:
        if n_speakers is None:
            n_speakers = 1 if graph is None else len(graph)
        self.size = checks.whole_number("n_speakers", n_speakers, most=MAX_SPEAKERS)
        checks.whole_number("n_speakers × n_listeners", self.size * n_listeners, most=MAX_PAIRS)
        weights = np.ones((self.size, n_listeners)) if graph is None else np.array(graph)
        if weights.shape != (self.size, n_listeners):
            raise ValueError(
                f"communication_graph has {len(weights)} speakers (rows) and {weights.shape[1]} "
                f"listeners (columns), but the game has {self.size} and {n_listeners}"
            )
        self.chances = weights / weights.sum(axis=0)
        """`[speaker, listener]`: how often each listener hears each speaker."""
        reached = weights.cumsum(axis=0)
        self._bounds = Table(noise.thresholds(reached[:-1] / reached[-1]).T)

    def draw_sources(self, keys: Array) -> Array | None:
        """The speaker that each listener hears, `[..., listener]`, if there is a choice."""
        if self.size == 1:
            return None
        draws = noise.fractions(keys, noise.SOURCES, self.chances.shape[1])
        return (draws[..., None] >= self._bounds.like(keys)).sum(-1)

    def audiences(self, sources: Array) -> Array:
        """Booleans `[..., speaker, listener]`."""
        return sources[..., None, :] == arange(self.size, sources)[:, None]

    @staticmethod
    def route(said: Array, sources: Array | None) -> Array:
        """From `[..., speaker, position]` to `[..., listener or 1, position]`."""
        if sources is None:
            return said
        return namespace(said).take_along_axis(said, sources[..., None], axis=-2)


def adjacency_of(graph: Any) -> list[list[float]]:
    """A checked matrix `[speaker][listener]`, from a matrix or a networkx graph."""
    given = _from_networkx(graph) if hasattr(graph, "edges") else graph
    try:
        matrix = np.array(given.toarray() if hasattr(given, "toarray") else given, np.float64)
    except (TypeError, ValueError):
        matrix = np.zeros(0)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all() or matrix.min() < 0:
        raise ValueError(
            "communication_graph must be a networkx graph, or a row for each speaker with a "
            f"weight of 0 or more for each listener, not {graph!r:.200}"
        )
    for role, axis, fault in (
        ("speaker", 1, "is heard by nobody"),
        ("listener", 0, "hears nobody"),
    ):
        if not (linked := matrix.any(axis=axis)).all():
            raise ValueError(f"in communication_graph, {role}_{linked.argmin()} {fault}")
    return matrix.tolist()


def _from_networkx(graph: Any) -> np.ndarray:
    """Nodes are agents' names, or else each node has a speaker and a listener of its own."""
    import networkx

    named = [node for node in graph if str(node).startswith(("speaker", "listener"))]
    if not named:
        checks.whole_number("the number of nodes", len(graph), most=MAX_SPEAKERS)
        numbered = set(graph) == set(range(len(graph)))  # node 2 is agent 2, whenever it was added
        return networkx.to_numpy_array(graph, nodelist=sorted(graph) if numbered else None)
    counts = {"speaker": 0, "listener": 0}
    for node in graph:
        if not (match := _AGENT.fullmatch(str(node))):
            raise ValueError(f"the node {node!r} is not a name such as speaker_0 or listener_0")
        counts[match[1]] = max(counts[match[1]], int(match[2]) + 1)
    matrix = np.zeros(tuple(counts.values()))
    for *ends, weight in graph.edges(data="weight", default=1):
        source, target = ends if graph.is_directed() else sorted(ends, reverse=True)
        if not (source.startswith("speaker") and target.startswith("listener")):
            raise ValueError(f"the edge {source} → {target} must run from a speaker to a listener")
        matrix[int(source.split("_")[1]), int(target.split("_")[1])] += weight
    return matrix


class PopulationOptions(Part):
    n_speakers: int | None = option(
        None, "How many speakers describe each target (default: 1, or the graph's).", least=1
    )
    communication_graph: Any = option(
        None,
        "Who hears whom: a networkx graph, or a row of weights for each speaker: [[1, 0], [1, 1]].",
        convert=adjacency_of,
    )
