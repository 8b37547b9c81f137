import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3 import PPO
from stable_baselines3.common.logger import configure

import emcomm_envs
from emcomm_envs.envs.observations import unstack
from emcomm_envs.integrations.sb3 import ItemFeatures, LanguageCallback, SharedPolicyVecEnv
from emcomm_envs.wrappers import UniformSpaces
from tests.baselines.cases import NOISE


@pytest.mark.parametrize(
    "options",
    [
        {"n_values": 2},
        {"world": "grid", "n_candidates": 2},
        NOISE | {"n_values": 2, "n_speakers": 2, "eos": True, "length_cost": 0.1},
    ],
    ids=str,
)
def test_the_native_env_equals_the_wrapped_pettingzoo_env(options):
    options = options | {"n_listeners": 3, "group_size": 2}
    native, env = (
        SharedPolicyVecEnv(5, **options),
        UniformSpaces(emcomm_envs.parallel_env(**options)),
    )
    assert (native.observation_space, native.action_space) == (
        env.observation_space("speaker_0"),
        env.action_space("speaker_0"),
    )
    count = len(env.possible_agents)
    native.seed(2)
    native.action_space.seed(0)
    actions = np.array([[native.action_space.sample() for _ in range(5 * count)] for _ in range(2)])
    first, second = unstack(native.reset()), unstack(native.step(actions[0])[0])
    _, rewards, dones, infos = native.step(actions[1])
    last = [info["terminal_observation"] for info in infos]
    assert dones.all()
    for copy in range(5):
        rows = slice(count * copy, count * (copy + 1))
        assert data_equivalence(
            list(env.reset(seed=None if copy else 2)[0].values()), list(first[rows])
        )
        for chosen, seen in zip(actions, (second, last), strict=True):
            observations, earned, *_ = env.step(dict(zip(env.agents, chosen[rows], strict=True)))
            assert data_equivalence(list(observations.values()), list(seen[rows]))
        assert list(earned.values()) == pytest.approx(rewards[rows])


@pytest.mark.parametrize(
    "view", ["graph-edge", "graph-functor", "image", "image+graph-edge+vector"]
)
def test_seeded_training_repeats_and_logs_the_language(view, tmp_path):
    def trained():
        env = SharedPolicyVecEnv(4, record=True, world="grid", observation=view, vocab_size=4)
        extractor = {"features_extractor_class": ItemFeatures}
        model = PPO(
            "MultiInputPolicy",
            env,
            n_steps=4,
            batch_size=32,
            n_epochs=1,
            policy_kwargs=extractor,
            seed=0,
        )
        model.set_logger(configure(str(tmp_path), ["csv"]))
        return model.learn(64, LanguageCallback()).policy.parameters_to_vector()

    assert (trained() == trained()).all()
    assert "language/topsim" in (tmp_path / "progress.csv").read_text()


def test_the_callback_says_that_it_needs_a_recorder():
    with pytest.raises(ValueError, match="record=True"):
        PPO("MlpPolicy", SharedPolicyVecEnv(32), n_steps=2).learn(1, LanguageCallback())
