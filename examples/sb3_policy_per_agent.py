"""Stable-Baselines3: a PPO policy for each agent, on 625 items with two listeners in one group.

Use this form to study coordination: listeners that share weights answer alike, so groups would
make no difference.
"""

import emcomm_envs
from emcomm_envs.integrations.sb3 import as_policy, train_agents

GAME = {"n_values": 5, "n_listeners": 2, "group_size": 2, "reward": "partial"}


def main(game=GAME, updates=300, seed=0, report=print):
    speaker, *listeners = map(
        as_policy, train_agents(game, updates, seed=seed, report=report).values()
    )
    env = emcomm_envs.parallel_env(**game)
    return {
        s: emcomm_envs.evaluate(env, speaker, listeners, s, max_items=1000)
        for s in ("train", "test")
    }


if __name__ == "__main__":
    for split, result in main().items():
        print(split, result.scores())
