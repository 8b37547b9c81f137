"""Each game through each interface, small and large: `python -m benchmarks.games`."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import emcomm_envs
from benchmarks.envs import parallel_round, torchrl_round, vector_round
from benchmarks.timing import print_table, seconds
from benchmarks.training import our_step
from emcomm_baselines import preset
from emcomm_envs.integrations.sb3 import SharedPolicyVecEnv
from emcomm_envs.integrations.torchrl import TorchRLEnv
from examples.own_channel import Fading
from examples.own_reward import nearness
from examples.own_task import Sum

COPIES = 64
SIZES = {
    2: {"n_attributes": 3, "n_values": 4},
    24: {"n_attributes": 5, "n_values": 10},
}
"""By number of listeners."""


def games(n_listeners: int) -> dict[str, tuple[str, dict[str, Any]]]:
    """The preset that trains each, and the env's options."""
    return {
        "reconstruction": ("table", {}),
        "the same, by PPO": ("ppo", {"reward": "partial"}),
        "a reward of your own": ("table", {"reward": nearness}),
        "a task of your own": ("table", {"task": Sum}),
        "a channel of your own": ("table", {"channel": Fading}),
        "discrimination": ("table", {"task": "discriminate"}),
        "the same, with context": ("table", {"task": "discriminate", "speaker_context": True}),
        "dialogue": ("dialogue", {"task": "dialogue"}),
        "concepts": ("concepts", {"task": "concepts"}),
        "both roles": ("table", {"n_agents": n_listeners + 2}),
    }


def batched_round(env: Any) -> Callable[[], None]:
    actions = {x: np.stack([env.action_space(x).sample()] * COPIES) for x in env.possible_agents}

    def play() -> None:
        env.reset()
        while env.agents:
            env.step(actions)

    return play


def microseconds(work: Callable[[], object], rounds: int) -> str:
    repeats = max(1, 256 // rounds)  # a single env deals many rounds ahead
    taken = seconds(lambda: [work() for _ in range(repeats)], budget=0.2)
    return f"{1e6 * taken / repeats / rounds:,.1f}"


def figures(name: str, options: dict[str, Any]) -> Iterator[str]:
    env = emcomm_envs.parallel_env(**options)
    yield microseconds(parallel_round(env), 1)
    yield microseconds(parallel_round(emcomm_envs.RecordMessages(env)), 1)
    yield microseconds(batched_round(emcomm_envs.vector_env(COPIES, **options)), COPIES)
    if env.game.cast:
        yield from ("", "")
    else:
        turns = len(env.game.script)
        yield microseconds(
            vector_round(SharedPolicyVecEnv(COPIES, **options), COPIES, turns), COPIES
        )
        yield microseconds(torchrl_round(TorchRLEnv(COPIES, **options), turns), COPIES)
    networks = {"hidden_size": 64, "batch_size": 256, "group_size": 1, "device": "cpu"}
    yield microseconds(our_step(preset(name, world="attributes", **networks | options)), 256)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    interfaces = "PettingZoo", "Recorded", "`vector_env`", "SB3", "TorchRL", "Training"
    for count, world in SIZES.items():
        rows = (
            (label, *figures(name, options | world | {"n_listeners": count}))
            for label, (name, options) in games(count).items()
        )
        print_table((f"µs a round, {count} listeners", *interfaces), rows)
