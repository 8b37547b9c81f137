"""The options of the agents, and which of them a game leaves unread."""

import weakref
from collections.abc import Iterator
from typing import Any, Literal

import torch

from emcomm_baselines.agents.architecture import Architecture
from emcomm_baselines.agents.networks import Sizes
from emcomm_baselines.agents.pyg import is_pyg, takes
from emcomm_baselines.agents.recurrent import GATES
from emcomm_envs.options import Part, is_placeholder, option

_NETWORKS = dict.fromkeys([*GATES, "transformer", "mlp"])


class AgentOptions(Part):
    speaker_network: str | type = option(
        "gru", "gru, lstm, transformer, mlp, or your own module.", parts=_NETWORKS
    )
    listener_network: str | type = option(
        "gru", "gru, lstm, transformer, mlp, or your own module.", parts=_NETWORKS
    )
    encoder: type | None = option(
        None, "Your own module for encoding items, or one of PyTorch Geometric's.", parts={}
    )
    n_layers: int = option(
        1, "Of a Transformer or an mlp, or of a module that asks for it.", least=1
    )
    hidden_size: int = option(500, "Size of the agents' states.", least=1)
    listener_hidden_size: int | None = option(
        None, "Size of the listeners' states, where it differs.", least=1
    )
    speaker_embedding: int = option(5, "Size of the speaker's symbol embeddings.", least=1)
    listener_embedding: int = option(30, "Size of the listeners' symbol embeddings.", least=1)
    item_embedding: int = option(50, "Size of an encoded candidate or graph.", least=1)
    informed_speaker: bool = option(
        False, "Add the two 1×1 convolutions of the grid paper's code to the speaker's encoder."
    )
    cnn: Literal["multi-entity", "one-to-many", "compact"] = option(
        "multi-entity", "The network that encodes images: either paper's, or a compact one of ours."
    )


def idle_options(design: Architecture, own_listener_size: bool) -> Iterator[tuple[str, str]]:
    """The options that no agent reads, each with the reason."""
    speaks = not design.taught
    speaker = _sizes_read(design, by_listener=False) if speaks else set()
    listener = _sizes_read(design, by_listener=True)
    seen = [*design.shapes_seen(False)] * speaks + [*design.shapes_seen(True)] * design.compares
    built_in = design.encoder is None
    embeds = not built_in or design.informed_speaker or "nodes" in design.part_shapes
    deep = seen and is_pyg(design.encoder) and takes(design.encoder, "num_layers")
    read = {
        "speaker_network": speaks,
        "informed_speaker": speaks,
        "hidden_size": "hidden_size" in speaker
        or design.n_marked
        or (speaks and design.informed_speaker)
        or not own_listener_size,
        "speaker_embedding": "embedding_size" in speaker,
        "listener_embedding": "embedding_size" in listener and not design.n_seats,
        "listener_network": not design.n_seats,
        "listener_hidden_size": not design.n_seats,
        "n_layers": "n_layers" in speaker | listener or deep,
        "encoder": seen,
        "cnn": built_in and "image" in seen,
        "item_embedding": design.compares or (speaks and embeds),
    }
    return ((name, "here, because no agent reads it") for name, used in read.items() if not used)


def _sizes_read(design: Architecture, by_listener: bool) -> set[str]:
    """A module is built once to see which sizes it asks for. One that keeps them may read all."""
    role = "listener_network" if by_listener else "speaker_network"
    if (kind := getattr(design, role)) in _NETWORKS:
        return {"hidden_size", "embedding_size" if kind in GATES else "n_layers"}
    sizes, asked = vars(design.sizes(by_listener, n_features=1)), set[str]()
    if is_placeholder(kind) or not callable(kind):
        return set(sizes)

    class Watched(Sizes):
        def __getattribute__(self, name: str) -> Any:
            asked.update(sizes if name == "__dict__" else [name])
            return super().__getattribute__(name)

    kept = weakref.ref(watched := Watched(**sizes))
    with torch.random.fork_rng(devices=[]):
        _module = design.maker(role)(watched)
    del watched
    return asked if kept() is None else set(sizes)
