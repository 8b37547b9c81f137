"""The options that every world's game shares."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

from emcomm_envs import checks
from emcomm_envs.game.population import adjacency_of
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

    n_speakers: int | None = None
    """How many speakers describe each target (default: 1, or the graph's)."""
    communication_graph: Any = None
    """Who hears whom: a networkx graph, or a matrix of weights `[speaker][listener]`."""
    n_listeners: int | None = None
    """How many listeners hear each message (default: as many as the other options need)."""
    group_size: int | Sequence[int] = 1
    """Listeners are rewarded as a group. A list gives each group's own size."""
    group_rounds: int | Literal["fixed"] = 1
    """How many rounds groups last, or fixed."""
    group_reward: Literal["all", "majority"] = "all"
    """How much of a group must be right."""
    interests: str | Sequence[Sequence[int | str]] = "full"
    """full, partial, mixed, or one list of attributes for each listener."""
    interest_size: int | None = None
    """How many attributes a partial listener cares about (default: 1)."""
    interest_skew: float | None = None
    """Share n_listeners among the partial interests by Zipf's law with this exponent."""
    listener_weights: Sequence[float] | None = None
    """How much each listener counts in a speaker's reward."""
    task: str | None = None
    """reconstruct or discriminate."""
    n_candidates: int | None = None
    """Items to choose among, the target included (default: 5)."""
    distractors: str | None = None
    """random (the default) or hard."""
    zipf: float = 0.0
    """The item of rank r comes up in proportion to r to the power of minus this."""
    observation: str | None = None
    """The view of the items: vector, image, a graph scheme, or several joined by +."""
    listener_observation: str | None = None
    """The listeners' view of their candidates, where it is not the speaker's."""
    vocab_size: int | None = None
    """Number of symbols, EOS included."""
    message_length: int | None = None
    """The most symbols in a message, EOS included."""
    eos: bool | None = None
    """Whether symbol 0 ends a message."""
    length_cost: float = 0.0
    """The speaker's cost for each symbol, EOS included."""
    substitution: float = 0.0
    """The chance that a listener hears a symbol as another."""
    erasure: float = 0.0
    """The chance that a listener hears a symbol as a blank."""
    permutation: float = 0.0
    """The chance that a listener hears a message's symbols in a random order."""

    def __post_init__(self) -> None:
        """As plain values, which can be compared and stored."""
        for name in GAME_OPTIONS:
            object.__setattr__(self, name, checks.plain(getattr(self, name)))
        if self.communication_graph is not None:
            object.__setattr__(self, "communication_graph", adjacency_of(self.communication_graph))

    def with_defaults(self, world: World) -> Self:
        defaults = _DEFAULTS | dict(world.defaults)
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})


GAME_OPTIONS = tuple(field.name for field in fields(GameOptions))
