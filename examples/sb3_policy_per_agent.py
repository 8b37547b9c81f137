"""Stable-Baselines3: a PPO policy for each agent, taking turns to learn.

Use this form to study coordination: listeners that share weights answer alike, so groups would
make no difference.
"""

from stable_baselines3 import PPO

import emcomm_envs
from emcomm_envs.integrations.sb3 import AgentVecEnv, as_policy

GAME = {
    "n_attributes": 2,
    "n_values": 4,
    "test_fraction": 0.2,
    "vocab_size": 6,
    "message_length": 2,
}
GAME |= {"n_listeners": 2, "group_size": 2}


def main(game=GAME, turns=200, verbose=1):
    env = emcomm_envs.parallel_env(**game)
    models, partners = {}, {}
    for seed, agent in enumerate(env.possible_agents):
        seat = AgentVecEnv(agent, 1024, partners, record=True, **game)
        settings = {"n_steps": 1, "batch_size": 512, "n_epochs": 4, "ent_coef": 0.02}
        models[agent] = PPO("MlpPolicy", seat, 3e-3, **settings, seed=seed, device="cpu")
        partners[agent] = as_policy(models[agent], deterministic=False)

    for turn in range(1, turns + 1):
        for model in models.values():
            model.learn(1024, reset_num_timesteps=False)
        if verbose and turn % 25 == 0:
            recorder = emcomm_envs.Recorder.merged(m.env.recorder for m in models.values())
            scores = recorder.scores(window=1024)
            print(f"turn {turn}: success {scores['success']:.2f}, TopSim {scores['topsim']:.2f}")

    speaker, *listeners = map(as_policy, models.values())
    return {s: emcomm_envs.evaluate(env, speaker, listeners, s) for s in ("train", "test")}


if __name__ == "__main__":
    for split, result in main().items():
        print(split, result.scores())
