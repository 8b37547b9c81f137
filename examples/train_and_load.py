"""Train a baseline from Python, then play its agents in the PettingZoo env."""

import emcomm_envs
from emcomm_baselines import load_listeners, load_speaker, preset, train

config = preset("quick", n_attributes=2, n_values=5, hidden_size=32, batch_size=256, max_steps=600)
result = train(config)

env = emcomm_envs.parallel_env(**config.env_options)
speaker, listeners = load_speaker(config.folder), load_listeners(config.folder)
played = emcomm_envs.evaluate(env, speaker, listeners, split="train")
print(f"reported {result['train_accuracy']:.3f}, played {played.accuracy:.3f}")
