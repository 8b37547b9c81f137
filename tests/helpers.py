"""Scripted agents, and other things that several test files use."""

import subprocess
import sys

import numpy as np


def perfect_policies(env):
    """For the attributes world with vector views: the message lists the attribute values."""
    game = env.unwrapped.game
    width, n_values = len(game.world.attributes), game.world.options["n_values"]
    length, vocab = game.channel.message_length, game.channel.vocab_size

    def speaker(observation):
        values = observation[1:].reshape(width, n_values).argmax(1)
        return np.pad(values, (0, length - width))

    def listener(observation):
        values = observation[1 : 1 + length * vocab].reshape(length, vocab).argmax(1)[:width]
        if not game.task.n_candidates:
            return values
        candidates = observation[1 + length * vocab :].reshape(-1, width, n_values).argmax(2)
        return (candidates == values).all(1).argmax()

    return speaker, listener


def play_round(env, speaker, listener):
    observations, _ = env.reset()
    observations = env.step({"speaker_0": speaker(observations["speaker_0"])})[0]
    return env.step({name: listener(observations[name]) for name in env.agents[1:]})[1]


def random_actions(env):
    return {agent: env.action_space(agent).sample() for agent in env.agents}


def assert_shares(values, shares):
    """That 0, 1, 2, … come up with these chances, within four standard errors."""
    counts, shares = np.bincount(np.ravel(values), minlength=len(shares)), np.array(shares)
    reach = 4 * np.sqrt(shares * (1 - shares) / counts.sum())
    assert (np.abs(counts / counts.sum() - shares) <= reach).all(), counts / counts.sum()


def without_torch(*arguments):
    """Run the `emcomm` command as if torch were not installed."""
    program = """
import sys
class NoTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, NoTorch())
from emcomm_baselines.cli import main
sys.exit(main())
"""
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def assert_learns_only_by_talking(name, heard, muted):
    """Both are evaluations by split."""
    chance = heard["train"].no_channel_accuracy
    print(
        f"\n{name}: train {heard['train'].success:.3f}, held out {heard['test'].success:.3f}, "
        f"muted {muted['train'].success:.3f}, no channel {chance:.3f}"
    )
    assert heard["train"].success > chance + 0.25
    assert muted["train"].success < chance + 0.05
