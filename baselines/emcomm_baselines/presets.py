"""Named configurations to start from."""

from dataclasses import fields, replace
from typing import Any

from emcomm_baselines.config import TrainConfig
from emcomm_envs import checks

# The paper has λ = 0, where a listener learns only from 1 lucky round in 4,096.
_PIXELS = TrainConfig(
    cnn="one-to-many",
    entropy_weight=1.0,
    cross_entropy_weight=1.0,
    advantage="standardised",
    precision="tf32",
)

PRESETS = {
    "quick": TrainConfig(
        n_listeners=2,
        group_size=2,
        vocab_size=16,
        hidden_size=128,
        speaker_embedding=16,
        batch_size=1024,
        learning_rate=0.006,
        entropy_weight=0.3,
        appended_symbol=False,
        baseline="batch",
        epochs=500,
    ),
    "attributes": TrainConfig(precision="bfloat16"),
    "grid": TrainConfig(
        world="grid",
        estimator="gumbel",
        hidden_size=80,
        speaker_embedding=50,
        listener_embedding=50,
        informed_speaker=True,
        batch_size=32,
        epochs=30,
        stop_accuracy=None,
        eval_every=368,
        eval_items=3000,
    ),
    "scenes": replace(_PIXELS, world="scenes"),
    "shapes3d": replace(_PIXELS, world="shapes3d"),
    "features": TrainConfig(
        world="features",
        item_embedding=500,
        shared_candidates=True,
        batch_size=2048,
        entropy_weight=0.1,
        cross_entropy_weight=0.2,
        epochs=1000,
        stop_accuracy=None,
        precision="tf32",
    ),
    "table": TrainConfig(
        world="table",
        hidden_size=64,
        speaker_embedding=16,
        batch_size=256,
        learning_rate=0.003,
        entropy_weight=0.75,
        advantage="standardised",  # so that γ suits any number of attributes
        appended_symbol=False,
    ),
}


def preset(name: str, **changes: Any) -> TrainConfig:
    """A preset with some of its fields changed."""
    checks.known_options(changes, [field.name for field in fields(TrainConfig)])
    return replace(PRESETS[checks.one_of("preset", name, PRESETS)], **changes)
