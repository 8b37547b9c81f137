import copy
import json
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pettingzoo
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import test as conformance

import emcomm_envs
from tests.baselines.cases import NOISE, POPULATION, RICH
from tests.helpers import perfect_policies, play_round, random_actions

VIEWS = ("vector", "image", "graph-posattr", "graph-leaves", "graph-edge", "graph-functor")
VARIANTS = [
    ("attributes", {}),
    ("attributes", {"n_listeners": 5, "group_size": 2, "eos": True}),
    ("attributes", {"interests": "mixed", "interest_size": 2, "group_size": 7, "split": "test"}),
    ("attributes", {"n_attributes": 1, "message_length": 1, "vocab_size": 2}),
    ("attributes", {"n_attributes": 10, "n_values": 100}),
    ("attributes", {"task": "discriminate", "distractors": "hard", "n_listeners": 2}),
    *(("grid", {"observation": view}) for view in VIEWS),
    ("grid", {"observation": "image", "interests": [["shapes"], ["positions"]], "group_size": 2}),
    ("grid", {"task": "reconstruct", "observation": "graph-leaves"}),
    ("scenes", {"interests": "mixed"}),
    ("scenes", {"task": "discriminate"}),
    ("shapes3d", {"data": "shapes3d_file"}),
    ("features", {"data": "features_file", "n_candidates": 20, "n_listeners": 2}),
    ("attributes", POPULATION | NOISE | {"eos": True, "length_cost": 0.1, "zipf": 1}),
    ("grid", RICH | NOISE | {"n_speakers": 2, "observation": "image+graph-functor"}),
    ("grid", {"observation": "vector", "listener_observation": "image", "hold_out": "pairs"}),
    ("table", {"data": "table_file", "images": "picture"}),
    (
        "pictures",
        {
            "data": "table_file",
            "meanings": ["colour"],
            "task": "discriminate",
            "n_candidates": 2,
            "different_pictures": True,
        },
    ),
    ("dialogue", {}),
    ("dialogue", {"n_listeners": 3, "group_size": 2, "speaker_memory": True, "erasure": 0.2}),
    (
        "dialogue",
        {
            "world": "scenes",
            "n_turns": 3,
            "message_length": 6,
            "n_needed": 1,
            "interests": "partial",
        },
    ),
    ("concepts", {"n_listeners": 2, "n_speakers": 2, "substitution": 0.1}),
    (
        "concepts",
        {
            "world": "table",
            "data": "table_file",
            "images": "picture",
            "same_objects": True,
            "n_examples": 2,
        },
    ),
    ("grid", {"speaker_context": True, "n_listeners": 2}),
    ("attributes", {"n_agents": 4, "n_listeners": 2, "group_size": 2}),
    ("grid", {"n_agents": 2, "self_play": True, "observation": "image", "erasure": 0.1}),
]


def test_every_registered_id_is_enrolled():
    ours = {name for name in pettingzoo.parallel_registry if name.startswith("emcomm/")}
    assert ours == {f"emcomm/{world}-v0" for world, _ in VARIANTS}


@pytest.mark.filterwarnings("ignore::UserWarning")  # advice, such as to use Box or Discrete
@pytest.mark.parametrize(("world", "options"), VARIANTS, ids=str)
def test_pettingzoos_own_tests(world, options, request):
    if "data" in options:
        options = options | {"data": request.getfixturevalue(options["data"])}
    parallel, aec = (
        partial(pettingzoo.make, kind, f"emcomm/{world}-v0", **options)
        for kind in ("parallel", "aec")
    )
    conformance.parallel_api_test(parallel())
    conformance.api_test(aec())
    conformance.parallel_seed_test(parallel)
    conformance.seed_test(aec)
    conformance.state_test(aec(), parallel())
    conformance.render_test(aec)
    conformance.parallel_api_test(emcomm_envs.RecordMessages(parallel()))
    conformance.api_test(emcomm_envs.RecordMessages(aec()))
    env = pickle.loads(pickle.dumps(parallel()))
    observations = env.reset(seed=0)[0]
    while env.agents:
        assert all(env.observation_space(a).contains(observations[a]) for a in env.agents)
        observations = env.step(random_actions(env))[0]


def targets(env, count=30):
    seen = []
    for _ in range(count):
        env.reset()
        seen.append(env.unwrapped.target.tolist())
    return seen


def test_rounds_depend_on_the_seed_and_not_on_the_actions():
    busy, idle = (emcomm_envs.parallel_env("grid", n_listeners=3, group_size=2) for _ in range(2))
    for number in range(100):
        for env in (busy, idle):
            env.reset(seed=None if number else 4)
        assert data_equivalence(tuple(busy.deal), tuple(idle.deal))
        assert data_equivalence(
            tuple(busy.deal), tuple(busy.game.deal(4, np.array([number])).at(0))
        )
        while busy.agents:
            busy.step(random_actions(busy))


@pytest.mark.parametrize("make", [emcomm_envs.parallel_env, emcomm_envs.aec_env])
def test_copies_deal_fresh_rounds_and_state_dict_resumes_exactly(make):
    env = emcomm_envs.RecordMessages(make(n_listeners=2))
    env.reset(seed=0)
    state = json.loads(json.dumps(env.state_dict()))
    copies = [pickle.loads(pickle.dumps(env)), copy.deepcopy(env), copy.deepcopy(env)]
    assert len({str(targets(one)) for one in copies}) == 3
    copies[0].load_state_dict(state)
    assert (copies[0].unwrapped.target == env.unwrapped.target).all()
    assert targets(copies[0]) == targets(env)


def test_aec_resumes_within_a_round_and_equals_parallel():
    options = {"n_listeners": 3, "group_size": 2}
    parallel, aec = emcomm_envs.parallel_env(**options), emcomm_envs.aec_env(**options)
    for seed in range(20):
        parallel.reset(seed=seed)
        aec.reset(seed=seed)
        answers = {name: (aec.target + (i == seed % 4)) % 10 for i, name in enumerate(aec.agents)}
        heard = parallel.step({"speaker_0": [1, 2, 3, 4, 5]})[0]
        aec.step([1, 2, 3, 4, 5])
        for name in parallel.listeners:
            state, aec = aec.state_dict(), emcomm_envs.aec_env(**options)
            aec.load_state_dict(state)
            assert aec.agent_selection == name
            assert (aec.last()[0] == heard[name]).all()
            aec.step(answers[name])
        assert aec.rewards == parallel.step(answers)[1]


@pytest.mark.parametrize("task", ["reconstruct", "discriminate"])
def test_a_perfect_language_earns_one(task):
    env = emcomm_envs.parallel_env(task=task, n_listeners=3, group_size=2)
    for _ in range(20):
        assert set(play_round(env, *perfect_policies(env)).values()) == {1.0}


def test_a_listener_sees_only_the_turn_and_the_message():
    env = emcomm_envs.parallel_env(n_listeners=2, eos=True)
    for seed in range(5):
        observations, infos = env.reset(seed=seed)
        assert not observations["listener_1"].any()
        assert observations["speaker_0"][0] == 1
        observations, rewards, *_, later_infos = env.step({"speaker_0": [3, 0, 5, 5, 5]})
        assert observations["listener_1"].nonzero()[0].tolist() == [0, 4, 11, 21, 31, 41]
        assert observations["speaker_0"][0] == 0
        assert not any([*infos.values(), *later_infos.values(), *rewards.values()])


def test_changing_an_observation_or_an_action_afterwards_harms_nothing():
    env = emcomm_envs.RecordMessages(emcomm_envs.parallel_env())
    env.reset(seed=0)[0]["listener_0"][:] = 7
    message = np.arange(5)
    assert env.step({"speaker_0": message})[0]["listener_0"].max() == 1
    message[:] = 9
    env.unwrapped.target[:] = 0
    assert env.step({"listener_0": env.unwrapped.target})[1]["speaker_0"] == 1
    assert env.corpus().messages == [[0, 1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (None, "no action"),
        ([0, 0, 0, 10], "out of range"),
        ([0, 0, 0, -1], "out of range"),
        ([0, 0, 0, np.inf], "out of range"),
        ([0, 0, 0], "shape"),
        (3, "shape"),
        ([0, 0, 0, 0.5], "whole numbers"),
        ([0, 0, 0, np.nan], "whole numbers"),
        ("0000", "whole numbers"),
        ([[0], [0, 0]], "not an array"),
    ],
)
def test_a_bad_action_is_named_and_leaves_the_env_usable(action, cause):
    env, aec = (
        make(message_length=4, n_listeners=2)
        for make in (emcomm_envs.parallel_env, emcomm_envs.aec_env)
    )
    env.reset(seed=0)
    aec.reset(seed=0)
    for agent in ("speaker_0", "listener_0"):
        good = dict.fromkeys(env.agents, env.target)
        for attempt in (partial(env.step, good | {agent: action}), partial(aec.step, action)):
            with pytest.raises(ValueError, match=f"{agent}.*{cause}"):
                attempt()
        rewards = env.step(good)[1]
        aec.step(aec.target)
    aec.step(aec.target)
    assert rewards == aec.rewards == dict.fromkeys(rewards, 1.0)


def test_off_turn_actions_are_ignored_and_any_whole_numbers_do():
    env = emcomm_envs.parallel_env(n_listeners=3)
    with pytest.raises(RuntimeError, match="reset"):
        env.step({})
    env.reset()
    with pytest.raises(ValueError, match="did you mean 'speaker_0'"):
        env.step({"speaker": [0] * 5})
    env.step({"speaker_0": np.zeros(5, np.uint8), "listener_0": "anything"})
    forms = ("nonsense", torch.tensor(env.target), env.target.astype(float), env.target.tolist())
    assert env.step(dict(zip(env.agents, forms, strict=True)))[1]["speaker_0"] == 1
    with pytest.raises(RuntimeError, match="reset"):
        env.step({})
    assert env.reset()[0].keys() == set(env.possible_agents)


def test_a_rendered_round_shows_everything():
    env = emcomm_envs.parallel_env(interests=[[0], [1, 2]], group_size=2, render_mode="ansi")
    env.reset(seed=0)
    a, b, c, d = env.target
    env.step({"speaker_0": [1, 2, 3, 4, 5]})
    env.step({"listener_0": env.target, "listener_1": (env.target + 1) % 10})
    assert env.render().splitlines() == [
        f"target: {a} {b} {c} {d}",
        "message: 1 2 3 4 5",
        f"listener_0  group 0  answer: {a} _ _ _  right, reward 0",
        f"listener_1  group 0  answer: _ {(b + 1) % 10} {(c + 1) % 10} _  wrong, reward 0",
    ]


def test_playing_and_scoring_never_import_torch():
    program = (
        "import sys, emcomm_envs, emcomm_envs.cli.score, emcomm_baselines.cli;"
        "emcomm_envs.parallel_env('grid').reset(); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
