"""Named configurations to start from."""

from typing import Any

from emcomm_baselines.config import TrainConfig
from emcomm_envs import checks

# The paper has λ = 0, where a listener learns only from 1 lucky round in 4,096.
_PIXELS = dict(
    cnn="compact",
    hidden_size=192,
    batch_size=256,
    entropy_weight=0.6,
    cross_entropy_weight=1.0,
    advantage="standardised",
    baseline="batch",
    epochs=1000,
    eval_every=500,
    precision="tf32",
)

_FEEDFORWARD = dict(speaker_network="mlp", listener_network="mlp")

_VALUES: dict[str, dict[str, Any]] = {
    "quick": dict(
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
    "attributes": dict(precision="bfloat16"),
    "grid": dict(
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
    "ppo": _FEEDFORWARD
    | dict(
        estimator="ppo",
        reward="partial",
        n_listeners=2,
        group_size=2,
        vocab_size=16,
        hidden_size=128,
        batch_size=2048,
        learning_rate=0.01,
        epochs=400,
    ),
    "dialogue": _FEEDFORWARD
    | dict(
        task="dialogue",
        hidden_size=200,
        batch_size=256,
        learning_rate=0.01,
        question_entropy_weight=0.9,
        advantage="standardised",
        listener_advantage="standardised",
        epochs=10_000,
    ),
    "concepts": dict(
        task="concepts",
        estimator="gumbel",
        straight_through=True,
        train_temperature=False,
        hidden_size=128,
        speaker_embedding=32,
        listener_embedding=32,
        batch_size=128,
        learning_rate=0.003,
        epochs=1000,
        eval_every=500,
    ),
    "pictures": _FEEDFORWARD
    | dict(
        world="pictures",
        estimator="gumbel",
        straight_through=True,
        hidden_size=128,
        batch_size=64,
        learning_rate=0.005,
        epochs=100,
        eval_every=200,
    ),
    "scenes": _PIXELS | {"world": "scenes"},
    "shapes3d": _PIXELS | {"world": "shapes3d"},
    "features": dict(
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
    "table": dict(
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

PRESETS = {name: TrainConfig({}, values) for name, values in _VALUES.items()}


def preset(name: str, **changes: Any) -> TrainConfig:
    """A preset with some of its options changed.

    A default that one of the user's own parts sets wins over the preset's value.
    """
    values = _VALUES[checks.one_of("preset", name, PRESETS)]
    own = {x for part in changes.values() for x in getattr(part, "own_defaults", ())}
    return TrainConfig(changes, {key: value for key, value in values.items() if key not in own})
