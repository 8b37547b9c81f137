"""The options that every world's game shares."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from emcomm_envs.worlds import World

_DEFAULTS: dict[str, Any] = {
    "task": "reconstruct",
    "observation": "vector",
    "vocab_size": 10,
    "message_length": 5,
    "eos": False,
}


@dataclass(frozen=True, kw_only=True)
class GameOptions:
    """`None` stands for the world's default."""

    n_listeners: int | None = None
    """How many listeners hear each message (default: as many as the interests need)."""
    group_size: int = 1
    """Listeners are rewarded only when their whole group is right."""
    interests: str | Sequence[Sequence[int | str]] = "full"
    """full, partial, mixed, or one list of attributes for each listener."""
    interest_size: int | None = None
    """How many attributes a partial listener cares about (default: 1)."""
    task: str | None = None
    """reconstruct or discriminate."""
    n_candidates: int | None = None
    """Items to choose among, the target included (default: 5)."""
    distractors: str | None = None
    """random (the default) or hard."""
    observation: str | None = None
    """The view of the items: vector, image, or one of the graph schemes."""
    vocab_size: int | None = None
    """Number of symbols, EOS included."""
    message_length: int | None = None
    """The most symbols in a message, EOS included."""
    eos: bool | None = None
    """Whether symbol 0 ends a message."""

    def with_defaults(self, world: World) -> Self:
        defaults = _DEFAULTS | dict(world.defaults)
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})


GAME_OPTIONS = tuple(field.name for field in fields(GameOptions))
