"""All that is needed to build an agent, so that a saved one loads without its game."""

from dataclasses import dataclass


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
