"""Any PyTorch Geometric layer or model as an encoder of graph views."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


def _class_of(kind: Any) -> Any:
    return _class_of(kind.func) if isinstance(kind, partial) else kind


def takes(function: Any, name: str) -> bool:
    return name in inspect.signature(function).parameters


def is_pyg(kind: Any) -> bool:
    forward = getattr(_class_of(kind), "forward", None)
    return forward is not None and takes(forward, "edge_index")


class PyGEncoder(nn.Module):
    """Arguments are passed by PyG's usual names. Outputs for nodes are averaged over each graph."""

    def __init__(
        self, kind: Callable[..., nn.Module], n_layers: int, shapes: dict[str, list[int]], size: int
    ) -> None:
        super().__init__()
        module = _class_of(kind)
        if set(shapes) - {"edge_features"} != {"nodes", "node_mask", "adjacency"}:
            raise ValueError(f"{module.__name__} reads graphs alone: use one of the graph-* views")
        sizes = {"in_channels": shapes["nodes"][-1], "out_channels": size}
        sizes |= {"hidden_channels": size, "num_layers": n_layers}
        chosen = getattr(kind, "keywords", {})
        arguments = {name: x for name, x in sizes.items() if takes(kind, name)} | chosen
        self._wants = [x for x in ("edge_attr", "batch") if takes(module.forward, x)]
        if "edge_features" in shapes:
            if not getattr(module, "supports_edge_attr", "edge_attr" in self._wants):
                raise ValueError(
                    f"{module.__name__} would ignore this view's edge features, which hold the "
                    "positions: use a module that takes edge_attr, or another view"
                )
            if takes(kind, "edge_dim") or hasattr(module, "supports_edge_attr"):
                arguments["edge_dim"] = shapes["edge_features"][-1]
        self.module = kind(**arguments)

    def forward(self, view: dict[str, Tensor]) -> Tensor:
        present = view["node_mask"] > 0
        numbers = present.flatten().cumsum(0).view(present.shape) - 1
        graphs, sources, targets = view["adjacency"].nonzero(as_tuple=True)
        edges = torch.stack([numbers[graphs, sources], numbers[graphs, targets]])
        more = {"batch": present.nonzero()[:, 0]}
        if "edge_features" in view:
            more["edge_attr"] = view["edge_features"][graphs, sources, targets]
        wanted = {name: more[name] for name in self._wants if name in more}
        output = self.module(view["nodes"][present], edge_index=edges, **wanted)
        if len(output) == len(present):
            return output
        sums = output.new_zeros(len(present), output.shape[1]).index_add(0, more["batch"], output)
        return sums / present.sum(1, keepdim=True)
