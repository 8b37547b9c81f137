"""Environments beside their peers: `python -m benchmarks.envs`."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import emcomm_envs
from benchmarks.timing import print_table, seconds

N_ENVS = 256


def parallel_round(env: Any) -> Callable[[], int]:
    """Plays an episode with fixed actions, and returns its number of steps."""
    actions = {agent: env.action_space(agent).sample() for agent in env.possible_agents}

    def play() -> int:
        env.reset()
        steps = 0
        while env.agents:
            env.step(actions)
            steps += 1
        return steps

    return play


def rate(work: Callable[[], int], repeats: int = 1) -> float:
    return work() * repeats / seconds(lambda: [work() for _ in range(repeats)], budget=1)


def vector_round(envs: Any, n_envs: int, turns: int = 2) -> Callable[[], int]:
    actions = np.array([envs.action_space.sample() for _ in range(envs.num_envs)])
    envs.reset()
    return lambda: len([envs.step(actions) for _ in range(turns)]) * n_envs


def torchrl_round(envs: Any, turns: int = 2) -> Callable[[], int]:
    actions = envs.full_action_spec.rand()
    envs.reset()

    def play() -> int:
        for _ in range(turns):
            envs.step_and_maybe_reset(actions.copy())
        return turns * envs.batch_size[0]

    return play


def rules_round(game: emcomm_envs.Game, count: int) -> Callable[[], int]:
    messages = np.ones((count, game.channel.message_length), np.int64)
    answers = np.ones((count, game.audience.size, len(game.task.answer_sizes)), np.int64)

    def play() -> int:
        game.channel.transmit(messages)
        return len(game.score(game.deal(0, np.arange(count)), answers).speaker_reward)

    return play


def rows() -> Iterator[tuple[str, float, str, float | None]]:
    import supersuit
    from mpe2 import simple_speaker_listener_v4
    from torchrl.envs import PettingZooWrapper, SerialEnv

    from emcomm_envs.integrations.sb3 import SharedPolicyVecEnv
    from emcomm_envs.integrations.torchrl import TorchRLEnv
    from emcomm_envs.wrappers import RecordMessages, UniformSpaces

    make = emcomm_envs.parallel_env
    for label, env in {
        "PettingZoo, attributes": make(),
        "the same, recorded": RecordMessages(make()),
        "the same, 4 listeners in pairs": make(n_listeners=4, group_size=2),
        "PettingZoo, grid, graph-edge": make("grid"),
        "PettingZoo, grid, image": make("grid", observation="image"),
    }.items():
        peer = rate(parallel_round(simple_speaker_listener_v4.parallel_env()), 20)
        yield label, rate(parallel_round(env), 1024), "mpe2's speaker-listener", peer
    grouped = emcomm_envs.Game.create(n_listeners=4, group_size=2)
    yield "Rules, 4 listeners in pairs (rounds)", rate(rules_round(grouped, 8192)), "", None

    stock = supersuit.pettingzoo_env_to_vec_env_v1(UniformSpaces(make()))
    stock = supersuit.concat_vec_envs_v1(stock, N_ENVS, base_class="stable_baselines3")
    ours, peer = (rate(vector_round(envs, N_ENVS)) for envs in (SharedPolicyVecEnv(N_ENVS), stock))
    yield f"SB3, {N_ENVS} envs", ours, "SuperSuit", peer
    stock = SerialEnv(N_ENVS, lambda: PettingZooWrapper(make(), categorical_actions=True))
    ours, peer = (rate(torchrl_round(envs)) for envs in (TorchRLEnv(N_ENVS), stock))
    yield f"TorchRL, {N_ENVS} envs", ours, "PettingZooWrapper", peer


if __name__ == "__main__":
    print_table(
        ("Interface", "Steps a second", "Peer", "Its steps a second", "Ratio"),
        (
            (
                label,
                f"{ours:,.0f}",
                name,
                *((f"{peer:,.0f}", f"{ours / peer:.1f}×") if peer else ("", "")),
            )
            for label, ours, name, peer in rows()
        ),
    )
