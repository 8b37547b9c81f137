"""Trainers that need the wrappers. They have an environment of their own."""

import numpy as np
import pytest
import torch
from pettingzoo.utils import parallel_to_aec

import emcomm_envs
from emcomm_envs.wrappers import FlatObservations, RecordMessages, SymbolPerStep, UniformSpaces

pytestmark = [pytest.mark.trainers, pytest.mark.filterwarnings("ignore")]


def test_benchmarl_learns_with_copies_that_play_different_rounds():
    pytest.importorskip("benchmarl")
    from emcomm_envs.integrations.benchmarl import EmcommTask
    from examples import benchmarl_ippo

    task = EmcommTask(**benchmarl_ippo.GAME)
    result = benchmarl_ippo.main(task)["train"]
    print(
        f"\nbenchmarl_ippo: train {result.success:.3f}, no channel {result.no_channel_accuracy:.3f}"
    )
    assert result.success > result.no_channel_accuracy + 0.25
    first, second = (r.rounds(window=100).items for r in task.recorders if r.n_rounds > 100)
    assert (first != second).any()


def test_tianshou_collects_rounds():
    pytest.importorskip("tianshou")
    from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
    from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm as Random
    from tianshou.data import Collector, VectorReplayBuffer
    from tianshou.env import DummyVectorEnv, PettingZooEnv

    recorded = RecordMessages(emcomm_envs.parallel_env("grid", n_listeners=2))
    env = PettingZooEnv(parallel_to_aec(UniformSpaces(SymbolPerStep(FlatObservations(recorded)))))
    agents = MultiAgentOffPolicyAlgorithm(
        algorithms=[Random(env.action_space) for _ in env.agents], env=env
    )
    collector = Collector(agents, DummyVectorEnv([lambda: env]), VectorReplayBuffer(2000, 1))
    collector.reset()
    returns = collector.collect(n_episode=20).returns
    assert recorded.recorder.n_rounds == 20
    assert np.mean(returns) == pytest.approx(recorded.scores(window=20)["success"])


def test_skrl_plays_with_a_shared_state():
    pytest.importorskip("skrl")
    from skrl.envs.wrappers.torch import wrap_env

    recorded = RecordMessages(emcomm_envs.parallel_env("grid", n_listeners=2))
    env = wrap_env(
        recorded, "pettingzoo"
    )  # it reads the unwrapped spaces, and flattens them itself
    env.reset()
    assert env.state()["speaker_0"].shape == (1, *recorded.state_space.shape)
    for _ in range(2):
        actions = {
            a: torch.tensor(env.action_spaces[a].sample()).view(1, -1) for a in env.possible_agents
        }
        terminated = env.step(actions)[2]
    assert all(terminated.values())
    assert recorded.recorder.n_rounds == 1
