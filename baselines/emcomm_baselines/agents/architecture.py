"""All that is needed to build an agent, so that a saved one loads without its game."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from emcomm_baselines.agents.networks import Sizes
from emcomm_baselines.supplied import require_present

MODULES = ("speaker_network", "listener_network", "encoder")


@dataclass(frozen=True, kw_only=True)
class Architecture:
    view: str
    part_shapes: dict[str, list[int]]
    vocab_size: int
    message_length: int
    eos: bool
    answer_sizes: list[int]
    n_candidates: int
    hidden_size: int
    listener_hidden_size: int
    speaker_embedding: int
    listener_embedding: int
    item_embedding: int
    informed_speaker: bool
    cnn: str
    relaxed: bool
    """Trained on soft symbols, which changes only how the embeddings start."""
    taught: bool = False
    """The listeners learned a teacher's language, so the speaker was never trained."""
    listener_part_shapes: dict[str, list[int]] | None = None
    """Where listeners have a view of their own."""
    padded: bool = False
    """Whether graphs may have absent nodes."""
    speaker_network: Any = "gru"
    listener_network: Any = "gru"
    encoder: Any = None
    """These three hold the user's classes, or in a file their names."""
    n_layers: int = 1
    appended_symbol: bool = False
    """Listeners read symbol 0 after each message."""
    own_options: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each of the user's modules, the values that were set for its options."""
    n_shown: int = 1
    n_marked: int = 0
    """How many items a speaker sees, and how many of those, the first, are what it must convey."""
    contexts: dict[str, dict[str, int]] = field(default_factory=dict)
    """By role, the task's own parts of an observation."""
    action_sizes: dict[str, list[int]] | None = None
    """By role, in a dialogue."""
    n_seats: int = 0
    """In a round, where agents play both roles."""

    @property
    def compares(self) -> bool:
        """Whether listeners encode items."""
        return self.n_candidates > 0

    def maker(self, module: str) -> Any:
        """What builds one of the user's modules."""
        kind, options = require_present(getattr(self, module)), self.own_options.get(module, {})
        return (
            partial(kind, **{k: require_present(v) for k, v in options.items()})
            if options
            else kind
        )

    def shapes_seen(self, by_listener: bool) -> dict[str, list[int]]:
        return (self.listener_part_shapes if by_listener else None) or self.part_shapes

    def sizes(self, by_listener: bool, n_features: int = 0) -> Sizes:
        return Sizes(
            n_features=n_features,
            vocab_size=self.vocab_size,
            message_length=self.message_length + (by_listener and self.appended_symbol),
            hidden_size=self.listener_hidden_size if by_listener else self.hidden_size,
            embedding_size=self.listener_embedding if by_listener else self.speaker_embedding,
            n_layers=self.n_layers,
        )
