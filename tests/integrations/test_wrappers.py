import pickle

import numpy as np
import pytest
import supersuit
from pettingzoo.test import api_test, parallel_api_test
from pettingzoo.utils import parallel_to_aec

import emcomm_envs
from emcomm_envs.wrappers import FlatObservations, RecordMessages, SymbolPerStep, UniformSpaces
from tests.helpers import perfect_policies, random_actions

STACKS = [
    (FlatObservations,),
    (UniformSpaces,),
    (SymbolPerStep,),
    (RecordMessages, FlatObservations, SymbolPerStep, UniformSpaces),
    (SymbolPerStep, UniformSpaces, FlatObservations, RecordMessages),
]
GAMES = [
    {"n_listeners": 2},
    {"world": "grid", "observation": "image", "n_candidates": 2},
    {"world": "grid", "observation": "graph-leaves", "task": "reconstruct"},
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("options", GAMES, ids=str)
@pytest.mark.parametrize("stack", STACKS, ids=lambda stack: "+".join(w.__name__ for w in stack))
def test_wrapped_envs_conform_pickle_and_keep_constant_infos(stack, options):
    env = emcomm_envs.parallel_env(**options)
    for wrapper in stack:
        env = wrapper(env)
    env = pickle.loads(pickle.dumps(env))
    parallel_api_test(env)
    api_test(parallel_to_aec(env))
    observations, infos = env.reset(seed=0)
    while env.agents:
        assert all(env.observation_space(a).contains(observations[a]) for a in env.agents)
        assert infos == {agent: {} for agent in env.possible_agents}
        observations, *_, infos = env.step(random_actions(env))
    if UniformSpaces in stack:
        assert env.observation_space("speaker_0") == env.observation_space("listener_0")
        assert env.action_space("speaker_0") == env.action_space("listener_0")


def test_a_perfect_language_survives_symbol_per_step_and_uniform_spaces():
    core = emcomm_envs.parallel_env(n_values=3, n_listeners=2, group_size=2)
    speaker, listener = perfect_policies(core)

    def stepwise(policy, size, entries):
        return lambda seen: policy(seen[:size])[seen[size:].reshape(entries, -1)[:, 0].argmax()]

    policies = stepwise(speaker, 13, 5), stepwise(listener, 51, 4)
    assert emcomm_envs.evaluate(SymbolPerStep(core), *policies).success == 1

    def shared(seen):
        assert seen[:3].sum() == 1
        return np.concatenate([speaker(seen[3:16]), listener(seen[16:])])

    assert emcomm_envs.evaluate(UniformSpaces(core), shared, shared).success == 1


def test_a_bad_symbol_is_refused_at_once_and_loses_nothing():
    env = SymbolPerStep(RecordMessages(emcomm_envs.parallel_env(n_attributes=1, message_length=2)))
    env.reset()
    env.step({"speaker_0": 3})
    with pytest.raises(ValueError, match="out of range"):
        env.step({"speaker_0": 10})
    env.step({"speaker_0": 4})
    env.step({"listener_0": 0})
    assert env.corpus().messages == [[3, 4]]


def test_supersuits_copies_play_different_rounds_and_their_recorders_merge():
    env = UniformSpaces(RecordMessages(emcomm_envs.parallel_env()))
    env.reset(seed=0)
    envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 8)
    observations, _ = envs.reset()
    assert len(np.unique(observations[::2], axis=0)) > 4
    for _ in range(6):
        envs.step(np.array([envs.action_space.sample() for _ in range(16)]))
    merged = emcomm_envs.Recorder.merged(copy.par_env.recorder for copy in envs.vec_envs)
    assert merged.n_rounds == 24
