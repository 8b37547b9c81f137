"""What each option costs when it is on: `python -m benchmarks.options`."""

from typing import Any

import emcomm_envs
from benchmarks.envs import parallel_round, rate, vector_round
from benchmarks.timing import print_table, seconds
from emcomm_baselines import preset
from emcomm_baselines.agents.architecture import MODULES
from emcomm_baselines.training.learner import Learner
from emcomm_envs.integrations.sb3 import SharedPolicyVecEnv

SIZES = {
    6: (256, {"hidden_size": 64, "batch_size": 256}),
    48: (16, {"hidden_size": 128, "batch_size": 512}),
}
"""By number of listeners: copies in the vector env, and the networks."""
GRID = {"world": "grid", "estimator": "gumbel", "batch_size": 32, "compile": False}


def variants(n: int) -> dict[str, dict[str, Any]]:
    return {
        "none": {},
        "a speaker for each two listeners": {"n_speakers": n // 2},
        "lasting groups": {"group_rounds": 10},
        "unequal groups, majority, weights": {
            "group_size": [n // 6, n // 3, n // 2],
            "group_reward": "majority",
            "listener_weights": list(range(1, n + 1)),
        },
        "substitution": {"substitution": 0.1},
        "all three noises": dict.fromkeys(("substitution", "erasure", "permutation"), 0.1),
        "`length_cost`": {"eos": True, "length_cost": 0.01},
        "`zipf`": {"zipf": 1},
        "LSTM": {"speaker_network": "lstm", "listener_network": "lstm"},
        "Transformer": {"speaker_network": "transformer", "listener_network": "transformer"},
        "the paper's grid": GRID,
        "the same, `zipf`": GRID | {"zipf": 1},
        "5×5, 1 to 4 entities, 4 colours": GRID
        | {"grid_size": 5, "n_entities": [1, 4], "n_colours": 4},
    }


def figures(n_listeners: int, options: dict[str, Any]) -> list[str]:
    copies, networks = SIZES[n_listeners]
    usual = {
        "n_listeners": n_listeners,
        "group_size": 3,
        "precision": "float32",
        "device": "cpu",
        **networks,
    }
    config = preset("attributes", **usual | options)
    step = f"{1e3 * seconds(Learner(config, config.game(), [0]).step, budget=0.5):.3g}"
    if options.keys() & set(MODULES):
        return ["", "", step]
    single = rate(parallel_round(emcomm_envs.parallel_env(**config.env_options)), 64)
    many = rate(vector_round(SharedPolicyVecEnv(copies, **config.env_options), copies))
    return [f"{2e6 / single:,.1f}", f"{2e6 / many:,.1f}", step]


if __name__ == "__main__":
    kinds = ("PettingZoo round, µs", "SB3 round, µs", "Training step, ms")
    print_table(
        ("Option", *(f"{kind}, N={n}" for n in SIZES for kind in kinds)),
        (
            (label, *(x for n in SIZES for x in figures(n, variants(n)[label])))
            for label in variants(6)
        ),
    )
