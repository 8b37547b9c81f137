"""Stable-Baselines3: one PPO policy plays every agent."""

from stable_baselines3 import PPO

import emcomm_envs
from emcomm_envs.integrations.sb3 import LanguageCallback, SharedPolicyVecEnv, as_policy
from emcomm_envs.wrappers import UniformSpaces

GAME = {
    "n_attributes": 2,
    "n_values": 4,
    "test_fraction": 0.2,
    "n_listeners": 2,
    "vocab_size": 6,
    "message_length": 2,
}


def main(game=GAME, steps=400_000, verbose=1):
    env = SharedPolicyVecEnv(128, record=True, **game)
    # A GAE λ of 1 carries the reward, which comes one step later, back to the speaker.
    settings = {"n_steps": 8, "batch_size": 512, "n_epochs": 4, "gae_lambda": 1, "ent_coef": 0.02}
    model = PPO("MlpPolicy", env, 3e-3, **settings, seed=0, device="cpu", verbose=verbose)
    model.learn(steps, callback=LanguageCallback(every=30_000), log_interval=10)

    played, policy = UniformSpaces(emcomm_envs.parallel_env(**game)), as_policy(model)
    return {s: emcomm_envs.evaluate(played, policy, policy, s) for s in ("train", "test")}


if __name__ == "__main__":
    for split, result in main().items():
        print(split, result.scores())
