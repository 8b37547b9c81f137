"""Gymnasium: a single agent learns to understand the scripted language."""

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import emcomm_envs
from emcomm_envs.envs.scripted import ScriptedLanguage

GAME = {
    "n_attributes": 2,
    "n_values": 4,
    "test_fraction": 0.2,
    "vocab_size": 4,
    "message_length": 2,
}


def main(game=GAME, steps=10_000, verbose=1):
    env = make_vec_env(lambda: gymnasium.make("emcomm/attributes-listener-v0", **game), 8, seed=0)
    model = PPO("MlpPolicy", env, 3e-3, n_steps=64, batch_size=256, seed=0, verbose=verbose)
    model.learn(steps, log_interval=5)

    played = emcomm_envs.parallel_env(**game)
    language = ScriptedLanguage(played.game)

    def speaker(_):
        return language.say(played.target)

    def listener(observation):
        return model.predict(observation, deterministic=True)[0]

    return {s: emcomm_envs.evaluate(played, speaker, listener, s) for s in ("train", "test")}


if __name__ == "__main__":
    for split, result in main().items():
        print(split, result.scores())
