"""RLlib's env runner and learner, driven by hand so that Ray itself never starts."""

import os

import pytest

from tests.helpers import assert_learns_only_by_talking

os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"

pytestmark = [
    pytest.mark.trainers,
    pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning"),
]
ray = pytest.importorskip("ray")


def trained(game, iterations, seed=0):
    from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner

    from examples import rllib_ppo

    config = rllib_ppo.configure(game, seed)
    runner = MultiAgentEnvRunner(config)
    spec = config.get_multi_rl_module_spec(spaces=runner.get_spaces(), inference_only=False)
    learner = config.learner_class(config=config, module_spec=spec)
    learner.build()
    for _ in range(iterations):
        runner.set_state({"rl_module": learner.module.get_state(inference_only=True)})
        episodes = runner.sample(num_timesteps=config.train_batch_size_per_learner)
        learner.update(
            episodes=episodes, num_epochs=config.num_epochs, minibatch_size=config.minibatch_size
        )
    recorder = runner.env.unwrapped.envs[0].unwrapped.par_env.recorder
    assert recorder.n_rounds == iterations * config.train_batch_size_per_learner // 2
    return rllib_ppo.evaluate(game, learner.module.__getitem__)


def test_a_language_emerges_and_a_muted_channel_scores_chance(monkeypatch):
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("something tried to start Ray"))
    from examples.rllib_ppo import GAME, ITERATIONS

    heard, muted = trained(GAME, ITERATIONS), trained(GAME | {"vocab_size": 1}, ITERATIONS // 3)
    assert_learns_only_by_talking("rllib_ppo", heard, muted)
    assert not ray.is_initialized()
