"""Play the PettingZoo env with a scripted language, record it, and score it."""

import numpy as np
import pettingzoo

import emcomm_envs

env = pettingzoo.make(
    "parallel", "emcomm/attributes-v0", n_listeners=4, group_size=2, render_mode="ansi"
)
env = emcomm_envs.RecordMessages(env)


def speaker(observation):
    """Says the four attribute values, then a filler. Entry 0 is the turn flag."""
    return np.append(observation[1:].reshape(4, 10).argmax(1), 0)


def listener(observation):
    return observation[1:].reshape(5, 10).argmax(1)[:4]


env.reset(seed=0)
for _ in range(1000):
    observations, _ = env.reset()
    observations, *_ = env.step({"speaker_0": speaker(observations["speaker_0"])})
    env.step({name: listener(observations[name]) for name in env.agents[1:]})

print(env.render())
print("recorded:", env.scores())
print("held out:", emcomm_envs.evaluate(env, speaker, listener, split="test").scores())
