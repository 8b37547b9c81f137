"""Small configurations that between them take every branch of the training step."""

from dataclasses import replace

from emcomm_baselines import preset

SMALL = {"hidden_size": 24, "batch_size": 64, "device": "cpu", "precision": "float32"}
GRID = {"hidden_size": 12, "batch_size": 6, "item_embedding": 10, "device": "cpu", "compile": False}
POPULATION = {
    "communication_graph": [[1, 1, 0, 2, 1], [0, 1, 1, 1, 0]],
    "group_size": [3, 2],
    "group_reward": "majority",
    "group_rounds": 3,
    "listener_weights": [1.0, 2.0, 3.0, 1.0, 1.0],
}
LUCKY = {"n_attributes": 2, "n_values": 2, "test_fraction": 0, "eos": True, "length_cost": 0.1}
NOISE = {"substitution": 0.3, "erasure": 0.2, "permutation": 0.5}
LSTM = {"speaker_network": "lstm", "listener_network": "lstm"}
RICH = {"grid_size": 3, "n_entities": [1, 3], "n_colours": 3, "n_sizes": 2}

CASES = {
    "paper": preset("attributes", **SMALL),
    "onednn": preset(
        "attributes", **SMALL | {"hidden_size": 170, "batch_size": 800}, n_listeners=2
    ),
    "groups": preset("attributes", **SMALL, interests="mixed", group_size=2),
    "weighted": preset(
        "attributes", **SMALL, **LUCKY, n_listeners=3, group_size=2, success_weight=10
    ),
    "standardised-success": preset(
        "attributes", **SMALL, **LUCKY, **POPULATION, success_weight="standardised"
    ),
    "standardised": preset("attributes", **SMALL, n_speakers=2, advantage="standardised"),
    "batch-baseline": preset("attributes", **SMALL, n_listeners=2, baseline="batch"),
    "scaled": preset("attributes", **SMALL, advantage="scaled", appended_symbol=False),
    "whole-tree": preset("attributes", **SMALL, vocab_size=3, message_length=3, eos=True),
    "eos": preset("attributes", **SMALL, vocab_size=4, eos=True, length_cost=0.1),
    "one-symbol": preset("attributes", **SMALL, message_length=1, vocab_size=200),
    "discriminate": preset("attributes", **SMALL, task="discriminate", n_listeners=3, group_size=3),
    "soft": preset("attributes", **SMALL, estimator="gumbel", n_listeners=3, group_size=2),
    "edge": preset("grid", **GRID, length_cost=0.05, vocab_size=5),
    "leaves": preset("grid", **GRID, observation="graph-leaves", straight_through=True),
    "functor": preset("grid", **GRID, observation="graph-functor", estimator="reinforce"),
    "posattr": preset("grid", **GRID, observation="graph-posattr", task="reconstruct"),
    "image": preset("grid", **GRID, observation="image", n_listeners=2, n_candidates=2),
    "wide-kernel": preset("grid", **GRID, observation="image", cnn="one-to-many", n_candidates=2),
    "shared": preset(
        "attributes", **SMALL, task="discriminate", n_listeners=2, shared_candidates=True
    ),
    "scenes": preset("scenes", **SMALL, test_fraction=0.985, cnn="one-to-many"),
    "compact": preset("scenes", **SMALL, task="discriminate", n_candidates=2, n_listeners=2),
    "population": preset("attributes", **SMALL, **POPULATION, eos=True, length_cost=0.1),
    "soft-population": preset("grid", **GRID, **POPULATION, vocab_size=4, length_cost=0.1),
    "noise": preset("attributes", **SMALL, **NOISE, vocab_size=3, n_listeners=2, zipf=1),
    "noise-eos": preset("attributes", **SMALL, **NOISE, vocab_size=5, eos=True, n_speakers=2),
    "soft-noise": preset("grid", **GRID, **NOISE, vocab_size=4, n_listeners=2, zipf=0.5),
    "padded": preset("grid", **GRID, **RICH, listener_observation="graph-functor"),
    "two-views": preset("grid", **GRID, observation="image", listener_observation="graph-leaves"),
    "lstm": preset("attributes", **SMALL, **LSTM, vocab_size=4, eos=True, erasure=0.2),
    "soft-lstm": preset("grid", **GRID, **LSTM, n_listeners=2),
}

MODULE_CASES = {
    "transformer": replace(
        CASES["soft-population"],
        speaker_network="transformer",
        listener_network="transformer",
        n_layers=2,
    ),
    "joint": replace(CASES["padded"], observation="image+graph-edge+vector"),
}
"""These have no plain twin."""

TINY = preset(
    "attributes",
    n_attributes=2,
    n_values=3,
    n_listeners=2,
    group_size=2,
    vocab_size=6,
    message_length=3,
    hidden_size=32,
    batch_size=128,
    learning_rate=0.01,
    epochs=600,
    eval_every=20,
    device="cpu",
    precision="float32",
)
"""Solved in a second or two."""

MLP = {"speaker_network": "mlp", "listener_network": "mlp"}
FEW = {"task": "discriminate", "n_candidates": 3, "n_values": 4, "test_fraction": 0.2}
LEARNERS = {
    "dialogue": preset("dialogue", n_values=2, hidden_size=32, batch_size=128, erasure=0.01),
    "dialogue, ppo": preset(
        "dialogue",
        estimator="ppo",
        n_values=2,
        hidden_size=32,
        batch_size=128,
        speaker_memory=True,
        reward="partial",
        entropy_weight=0.1,
        listener_entropy_weight=0.1,
    ),
    "concepts": preset(
        "concepts",
        n_attributes=2,
        n_values=2,
        n_examples=3,
        hidden_size=32,
        batch_size=64,
        learning_rate=0.01,
    ),
    "context": replace(TINY, **FEW, speaker_context=True),
    "both roles": replace(TINY, n_agents=3, erasure=0.01, advantage="standardised"),
    "both roles, soft": replace(TINY, **FEW, n_agents=3, self_play=True, estimator="gumbel"),
    "ppo": replace(
        TINY,
        **MLP,
        estimator="ppo",
        reward="partial",
        kl_weight=0.01,
        entropy_weight=0.2,
        listener_entropy_weight=0.1,
    ),
    "mlp, soft": replace(TINY, **MLP, estimator="gumbel", eos=True),
    "generations": replace(
        TINY,
        resets="generations",
        reset_every=120,
        imitation_steps=30,
        imitation_batch=16,
        frozen_steps=5,
    ),
}
"""Each learns something in 230 steps."""
