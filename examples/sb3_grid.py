"""Stable-Baselines3 on the grid game, from graphs, with five candidates."""

import emcomm_envs
from emcomm_envs.integrations.sb3 import as_policy, train_agents

GAME = {"world": "grid", "observation": "graph-edge", "vocab_size": 16, "eos": False}


def main(game=GAME, updates=150, seed=0, report=print, **settings):
    speaker, *listeners = map(
        as_policy,
        train_agents(game, updates, seed=seed, report=report, n_envs=512, **settings).values(),
    )
    env = emcomm_envs.parallel_env(**game)
    return {
        s: emcomm_envs.evaluate(env, speaker, listeners, s, max_items=1000)
        for s in ("train", "test")
    }


if __name__ == "__main__":
    for split, result in main().items():
        print(split, result.scores())
