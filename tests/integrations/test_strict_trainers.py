"""Trainers that need the wrappers. They have an environment of their own."""

import numpy as np
import pytest
import torch
from pettingzoo.utils import parallel_to_aec

import emcomm_envs
from emcomm_envs.wrappers import FlatObservations, RecordMessages, SymbolPerStep, UniformSpaces
from tests.helpers import assert_learns_only_by_talking

pytestmark = [pytest.mark.trainers, pytest.mark.filterwarnings("ignore")]


def test_benchmarl_learns_only_by_talking():
    pytest.importorskip("benchmarl")
    from examples.benchmarl_ippo import GAME, main

    assert_learns_only_by_talking("benchmarl_ippo", main(), main(GAME | {"vocab_size": 1}, 50_000))


def test_benchmarls_wrapped_copies_play_different_rounds(tmp_path):
    pytest.importorskip("benchmarl")
    from benchmarl.algorithms import IppoConfig
    from benchmarl.experiment import Experiment, ExperimentConfig
    from benchmarl.models import MlpConfig

    from emcomm_envs.integrations.benchmarl import EmcommTask

    config, task = ExperimentConfig.get_from_yaml(), EmcommTask(n_attributes=2, message_length=2)
    config.max_n_frames = config.on_policy_collected_frames_per_batch = 400
    config.on_policy_n_envs_per_worker, config.on_policy_n_minibatch_iters = 2, 1
    config.evaluation, config.loggers, config.save_folder = False, [], str(tmp_path)
    Experiment(task, IppoConfig.get_from_yaml(), MlpConfig.get_from_yaml(), 0, config).run()
    first, second = (r.rounds(window=40).items for r in task.recorders if r.n_rounds > 40)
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
