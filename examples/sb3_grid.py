"""Stable-Baselines3 on the grid game: `python sb3_grid.py graph-edge`, or `image`."""

import sys

from stable_baselines3 import PPO

import emcomm_envs
from emcomm_envs.integrations.sb3 import AgentVecEnv, ItemFeatures, as_policy

GAME = {"world": "grid", "n_candidates": 2, "vocab_size": 8, "message_length": 2, "eos": False}


def main(game=GAME, turns=80, verbose=1):
    env = emcomm_envs.parallel_env(**game)
    models, partners, seats = {}, {}, {}
    for seed, agent in enumerate(env.possible_agents):
        seats[agent] = AgentVecEnv(agent, 512, partners, record=True, **game)
        settings = {"n_steps": 1, "batch_size": 256, "n_epochs": 2, "ent_coef": 0.01, "seed": seed}
        policy = {"features_extractor_class": ItemFeatures, "net_arch": []}
        models[agent] = PPO(
            "MultiInputPolicy", seats[agent], 1e-2, policy_kwargs=policy, **settings
        )
        partners[agent] = as_policy(models[agent], deterministic=False)

    for turn in range(1, turns + 1):
        for model in models.values():
            model.learn(512, reset_num_timesteps=False)
        if verbose and turn % 10 == 0:
            scores = seats["speaker_0"].recorder.scores(window=512)
            print(f"turn {turn}: success {scores['success']:.2f}, TopSim {scores['topsim']:.2f}")

    speaker, *listeners = map(as_policy, models.values())
    splits = ("train", "test")
    return {s: emcomm_envs.evaluate(env, speaker, listeners, s, max_items=1000) for s in splits}


if __name__ == "__main__":
    view = sys.argv[1] if len(sys.argv) > 1 else "graph-edge"
    for split, result in main(GAME | {"observation": view}).items():
        print(split, result.scores())
