"""From flattened graph observations back to graphs."""

from collections.abc import Mapping
from typing import Any

from emcomm_envs.arrays import Array


def unflatten_graphs(observation: Mapping[str, Array]) -> dict[str, Array]:
    """The graph parts of one or many observations, each with a single leading axis of graphs."""
    if not isinstance(observation, Mapping) or "adjacency" not in observation:
        raise ValueError("this is not a graph observation: use one of the graph-* views")
    n_nodes = observation["adjacency"].shape[-1] // observation["node_mask"].shape[-1]
    mask = observation["node_mask"].reshape(-1, n_nodes)
    shapes = {
        "nodes": (n_nodes, -1),
        "node_mask": (n_nodes,),
        "adjacency": (n_nodes, n_nodes),
        "edge_features": (n_nodes, n_nodes, -1),
    }
    return {
        name: observation[name].reshape(len(mask), *shape)
        for name, shape in shapes.items()
        if name in observation
    }


def to_pyg(observation: Mapping[str, Array]) -> Any:
    """A PyTorch Geometric `Data` for one graph; a `Batch` for candidates or many observations."""
    import torch
    from torch_geometric.data import Batch, Data

    parts = {name: torch.as_tensor(part) for name, part in unflatten_graphs(observation).items()}
    graphs = []
    for i, present in enumerate(parts["node_mask"] > 0):
        edges = parts["adjacency"][i] > 0
        features = parts["edge_features"][i][edges] if "edge_features" in parts else None
        numbers = present.cumsum(0) - 1
        graphs.append(Data(parts["nodes"][i][present], numbers[edges.nonzero().T], features))
    single = len(graphs) == 1 and observation["node_mask"].ndim == 1
    return graphs[0] if single else Batch.from_data_list(graphs)
