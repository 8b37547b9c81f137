"""Stable-Baselines3: one PPO policy plays every agent."""

from stable_baselines3 import PPO

import emcomm_envs
from emcomm_envs.integrations.sb3 import LanguageCallback, SharedPolicyVecEnv, as_policy
from emcomm_envs.wrappers import UniformSpaces

GAME = {"n_attributes": 3, "n_values": 5, "vocab_size": 8, "message_length": 4, "reward": "partial"}


def main(game=GAME, steps=600_000, seed=0, report=print):
    env = SharedPolicyVecEnv(512, record=True, **game)
    # A GAE λ of 1 carries the reward, which comes one step later, back to the speaker.
    settings = {"n_steps": 2, "batch_size": 2048, "n_epochs": 2, "gae_lambda": 1, "ent_coef": 0.03}
    settings |= {"policy_kwargs": {"net_arch": [128]}, "verbose": int(bool(report))}
    model = PPO("MlpPolicy", env, 0.01, **settings, seed=seed, device="cpu")
    model.learn(steps, callback=LanguageCallback(every=60_000), log_interval=30)

    played, policy = UniformSpaces(emcomm_envs.parallel_env(**game)), as_policy(model)
    return {s: emcomm_envs.evaluate(played, policy, policy, s) for s in ("train", "test")}


if __name__ == "__main__":
    for split, result in main().items():
        print(split, result.scores())
