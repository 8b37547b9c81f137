from collections import Counter

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import emcomm_envs
from emcomm_envs import Game
from emcomm_envs.envs.batched import BatchedGame
from tests.helpers import assert_shares, perfect_policies

ROUNDS = np.arange(20_000)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.booleans(), st.integers(1, 3))
def test_rewards_follow_their_definitions_on_both_back_ends(sizes, majority, n_speakers):
    majority, random = majority and max(sizes) > 2, np.random.default_rng(sizes)
    weights = random.integers(1, 5, sum(sizes))
    game = Game.create(
        group_size=sizes,
        group_reward="majority" if majority else "all",
        listener_weights=weights,
        n_speakers=n_speakers,
    )
    right = random.random((30, sum(sizes))) < 0.7
    said = np.ones((30, n_speakers, 5), np.int64)
    deal = game.deal(1, np.arange(30))
    answers = deal.targets[:, None] + ~right[..., None]
    rewarded = game.score(deal, answers).rewarded
    earned = game.speaker_rewards(deal, rewarded, said)
    for i, groups in enumerate(deal.groups):
        assert np.bincount(groups).tolist() == sizes
        shares = [right[i, groups == group].mean() for group in groups]
        assert rewarded[i].tolist() == [x > 0.5 if majority else x == 1 for x in shares]
        for speaker in range(n_speakers):
            own = weights * (1 if deal.sources is None else deal.sources[i] == speaker)
            assert earned[i, speaker] == pytest.approx(own @ rewarded[i] / max(own.sum(), 1))
    deal = game.deal(1, torch.arange(30))
    on_torch = game.score(deal, torch.tensor(answers)).rewarded
    assert np.allclose(game.speaker_rewards(deal, on_torch, torch.tensor(said)), earned)


def test_every_listener_is_as_likely_to_be_in_each_unequal_group():
    for groups in Game.create(group_size=[1, 3, 2]).deal(0, ROUNDS).groups.T:
        assert_shares(groups, [1 / 6, 3 / 6, 2 / 6])


def test_groups_last_for_their_rounds_and_are_then_drawn_afresh():
    groups = Game.create(n_listeners=4, group_size=2, group_rounds=5).deal(0, ROUNDS).groups
    eras = groups.reshape(-1, 5, 4)
    assert (eras == eras[:, :1]).all()
    partners = (eras[:, 0, 1:] == eras[:, 0, :1]).argmax(1)
    assert_shares(3 * partners[1:] + partners[:-1], [1 / 9] * 9)
    fixed = Game.create(n_listeners=5, group_size=2, group_rounds="fixed").deal(0, ROUNDS)
    assert (fixed.groups == [0, 0, 1, 1, 2]).all()


def test_each_copy_of_a_vector_env_keeps_its_groups_as_long_as_a_single_env():
    game = Game.create(n_listeners=8, group_size=2, group_rounds=3)
    copies = BatchedGame(game, 7)
    copies.seed(4)
    for expected in game.deal(4, np.arange(10)).groups:
        copies.begin()
        assert (copies.deal.groups == expected).all()


def test_skewed_interests_follow_zipfs_law_and_leave_none_out():
    def counts(**options):
        return list(Counter(Game.create(**options).audience.interests).values())

    assert counts(interests="partial", interest_skew=1, n_listeners=25) == [12, 6, 4, 3]
    assert counts(interests="partial", interest_skew=0, n_listeners=8) == [2] * 4
    assert counts(interests="mixed", interest_skew=5, n_listeners=9) == [5, 1, 1, 1, 1]


def test_listeners_hear_their_speakers_by_weight_and_independently():
    game = Game.create(communication_graph=[[3, 0, 1], [1, 1, 0], [0, 1, 0]])
    deal = game.deal(0, ROUNDS)
    heard = game.hear(deal, np.tile(np.arange(3)[:, None], (len(ROUNDS), 1, 5)))
    assert (heard == deal.sources[..., None]).all()
    assert_shares(deal.sources @ [3, 1, 9], [0, 3 / 8, 3 / 8, 0, 1 / 8, 1 / 8])


@pytest.mark.parametrize(
    ("graph", "matrix"),
    [
        (nx.Graph([(2, 1), (1, 0)]), [[0, 1, 0], [1, 0, 1], [0, 1, 0]]),
        (nx.DiGraph([("a", "b"), ("b", "c"), ("c", "a")]), [[0, 1, 0], [0, 0, 1], [1, 0, 0]]),
        (
            nx.Graph([("listener_1", "speaker_0", {"weight": 2}), ("speaker_0", "listener_0")]),
            [[1, 2]],
        ),
        (np.eye(2, dtype=bool), [[1, 0], [0, 1]]),
    ],
)
def test_graphs_become_matrices(graph, matrix):
    assert Game.create(communication_graph=graph).options.communication_graph == matrix


@pytest.mark.parametrize("make", [emcomm_envs.parallel_env, emcomm_envs.aec_env])
def test_each_speaker_has_its_own_language(make):
    env = make(n_values=5, communication_graph=np.eye(2))
    clear, listener = perfect_policies(env)
    result = emcomm_envs.evaluate(env, [clear, lambda seen: (clear(seen) + 1) % 5], listener)
    scores = result.scores()
    assert result.rounds.correct.mean(0).tolist() == [1, 0]
    assert scores["speaker_agreement"] < 0.4 < 0.9 < scores["speaker_1/topsim"]
    with pytest.raises(ValueError, match="several speakers"):
        _ = result.corpus


def test_an_aec_env_resumes_between_two_speakers():
    envs = [emcomm_envs.aec_env(n_speakers=2, n_listeners=3, erasure=0.3) for _ in range(2)]
    envs[0].reset(seed=1)
    for action in ([1] * 5, [2] * 5, [0] * 4):
        envs[0].step(action)
        envs[1].load_state_dict(envs[0].state_dict())
        assert envs[1].agent_selection == envs[0].agent_selection
        assert np.array_equal(envs[1].state(), envs[0].state())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"communication_graph": [[1, 0], [1, 0]]}, "listener_1 hears nobody"),
        ({"communication_graph": [[1, 1], [0, 0]]}, "speaker_1 is heard by nobody"),
        ({"communication_graph": [[1, 1], [1]]}, "a row for each speaker"),
        ({"communication_graph": [[1, 1]], "n_speakers": 2}, "1 speakers"),
        ({"communication_graph": nx.DiGraph([("listener_0", "speaker_0")])}, "from a speaker"),
        ({"group_size": [1, 2], "n_listeners": 4}, "add up to"),
        ({"group_rounds": 5}, "no effect"),
        ({"group_rounds": "fix"}, "'fixed'"),
        ({"group_reward": "majority", "n_listeners": 2, "group_size": 2}, "no effect"),
        ({"listener_weights": [1, 0]}, "above 0"),
        ({"listener_weights": [1, 2], "n_listeners": 3}, "each of the 3"),
        ({"interest_skew": 1, "interests": "partial"}, "n_listeners above"),
        ({"length_cost": 0.1}, "eos=True"),
        ({"erasure": 5}, "between 0 and 1"),
        ({"listener_observation": "vector"}, "discriminate"),
        ({"world": "grid", "observation": "graph-edge+graph-leaves"}, "different kinds"),
        ({"zipf": 1, "n_attributes": 10}, "small enough to list"),
        ({"zipf": 2, "task": "discriminate"}, "with zipf=2"),
    ],
)
def test_an_impossible_option_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        Game.create(**options)
