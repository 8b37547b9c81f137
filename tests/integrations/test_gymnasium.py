import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env as check_for_sb3

import emcomm_envs
from emcomm_envs.envs.scripted import ScriptedLanguage
from tests.helpers import perfect_policies

GAMES = [
    ("attributes", {"n_listeners": 2, "group_size": 2}),
    ("attributes", {"task": "discriminate", "vocab_size": 5, "message_length": 8, "eos": True}),
    ("grid", {}),
    ("grid", {"observation": "image"}),
    ("scenes", {}),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("role", ["speaker", "listener"])
@pytest.mark.parametrize(("world", "options"), GAMES, ids=str)
def test_both_checkers_pass_without_a_warning(world, options, role):
    env = gymnasium.make(f"emcomm/{world}-{role}-v0", **options)
    check_env(env.unwrapped)
    check_for_sb3(env.unwrapped)


@pytest.mark.parametrize(("world", "options"), GAMES, ids=str)
def test_speaking_the_scripted_language_earns_one_and_babble_does_not(world, options):
    env = gymnasium.make(f"emcomm/{world}-speaker-v0", record=True, **options)
    language, rewards = ScriptedLanguage(env.unwrapped.game), []
    env.action_space.seed(0)
    for i in range(60):
        env.reset(seed=i)
        message = language.say(env.unwrapped.target) if i % 2 else env.action_space.sample()
        rewards.append(env.step(message)[1])
    assert set(rewards[1::2]) == {1}
    assert np.mean(rewards[::2]) < 0.5
    assert env.unwrapped.recorder.n_rounds == 60


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_env_plays_the_pettingzoo_rounds_in_every_autoreset_mode(mode):
    single = emcomm_envs.parallel_env()
    speaker, listener = perfect_policies(single)
    envs = gymnasium.make_vec(
        "emcomm/attributes-listener-v0", 4, partners=speaker, autoreset_mode=mode
    )
    assert envs.metadata["autoreset_mode"] == mode
    observations, _ = envs.reset(seed=3)
    for number in range(3):
        assert envs.observation_space.contains(observations)
        for copy, seen in enumerate(observations):
            first, _ = single.reset(seed=None if number + copy else 3)
            heard = single.step({"speaker_0": speaker(first["speaker_0"])})[0]
            assert data_equivalence(seen, heard["listener_0"])
        actions = np.array([listener(seen) for seen in observations])
        observations, rewards, terminated, _, info = envs.step(actions)
        assert (rewards.tolist(), terminated.all()) == ([1] * 4, True)
        assert ("final_obs" in info) == (mode == AutoresetMode.SAME_STEP)
        if mode == AutoresetMode.NEXT_STEP:
            observations, rewards, terminated, *_ = envs.step(actions)
            assert not rewards.any() | terminated.any()
        elif mode == AutoresetMode.DISABLED:
            with pytest.raises(RuntimeError, match="reset"):
                envs.step(actions)
            observations, _ = envs.reset(options={"reset_mask": terminated})


def test_a_misnamed_partner_is_an_error():
    env = gymnasium.make("emcomm/attributes-speaker-v0", partners={"listener": lambda _: 0})
    with pytest.raises(ValueError, match="did you mean 'listener_0'"):
        env.reset()


def test_one_of_several_speakers_earns_what_its_own_listeners_do():
    options = {"communication_graph": [[1, 0], [0, 1]], "substitution": 0.1, "message_length": 4}
    for agent in ("speaker_1", "listener_1", "listener_0"):
        partners = {"speaker_1": lambda seen: np.zeros((len(seen), 4), int)}
        envs = gymnasium.make_vec(
            "emcomm/attributes-speaker-v0",
            3000,
            agent=agent,
            partners=partners,
            batched=True,
            **options,
        )
        values = envs.reset(seed=0)[0][:, 1:].reshape(-1, 4, 10).argmax(-1)
        expected = 0 if agent == "listener_1" else 0.9**4
        assert envs.step(values)[1].mean() == pytest.approx(expected, abs=0.03)


def test_make_vec_takes_gymnasiums_own_arguments_and_a_list_of_seeds():
    arguments = {"render_mode": "rgb_array", "max_episode_steps": 1}
    played = []
    for mode in ("vector_entry_point", "sync"):
        envs = gymnasium.make_vec("emcomm/attributes-speaker-v0", 3, mode, **arguments)
        first = envs.reset(seed=[5, 9, 5])[0]
        steps = [envs.step(np.zeros((3, 5), int))[:4] for _ in range(5)]
        played.append((first, steps, envs.render()))
    np.testing.assert_equal(*played)
