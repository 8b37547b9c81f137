from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emcomm_envs import Game
from tests.baselines.cases import NOISE, POPULATION


@given(st.data(), st.integers(0, 2**63 - 1))
def test_rewards_follow_the_papers_definition_on_both_back_ends(data, seed):
    interests = data.draw(st.lists(st.sets(st.integers(0, 2), min_size=1), min_size=1, max_size=7))
    size = data.draw(st.integers(1, len(interests)))
    game = Game.create(
        n_attributes=3, n_values=2, interests=[list(one) for one in interests], group_size=size
    )
    deal = game.deal(seed, np.arange(20))
    slips = np.random.default_rng(seed).random((20, len(interests), 3)) < 0.15
    answers = deal.targets[:, None] ^ slips
    outcome = game.score(deal, answers)
    for i, groups in enumerate(deal.groups):
        right = np.array([not slips[i, n, list(one)].any() for n, one in enumerate(interests)])
        rewards = [right[groups == group].all() for group in groups]
        assert outcome.correct[i].tolist() == right.tolist()
        assert outcome.rewarded[i].tolist() == rewards
        assert outcome.speaker_reward[i] == pytest.approx(np.mean(rewards))
        whole, remainder = divmod(len(interests), size)
        assert np.bincount(groups).tolist() == [size] * whole + [remainder] * bool(remainder)
    on_torch = game.score(game.deal(seed, torch.arange(20)), torch.tensor(answers))
    assert np.array_equal(on_torch.rewarded, outcome.rewarded)


@pytest.mark.parametrize(
    "options",
    [
        {"n_listeners": 5, "group_size": 2},
        {"n_attributes": 10, "n_values": 100, "task": "discriminate"},
        {"world": "grid", "n_listeners": 2, "distractors": "hard"},
        POPULATION | NOISE | {"task": "discriminate", "zipf": 1},
    ],
)
def test_a_round_is_the_same_in_any_block_and_back_end(options):
    game = Game.create(**options)
    block = game.deal(9, np.arange(50))
    for other in (game.deal(9, torch.arange(17, 50)), game.deal(9, np.arange(17, 50))):
        for ours, theirs in zip(block.at(slice(17, 50)), other, strict=True):
            assert ours is theirs is None or np.array_equal(ours, theirs)


def test_targets_and_groups_are_uniform_and_independent():
    deal = Game.create(n_attributes=1, n_values=4, split="all", n_listeners=4, group_size=2).deal(
        0, np.arange(24_000)
    )
    partner = (deal.groups[:, 1:] == deal.groups[:, :1]).argmax(1)
    counts = Counter(zip(deal.targets[:, 0], partner, strict=True))
    assert len(counts) == 12
    assert all(abs(count - 2000) < 170 for count in counts.values())


def test_the_papers_formations():
    def interests(name, size):
        return Game.create(interests=name, interest_size=size).audience.interests

    assert interests("partial", 1) == [(0,), (1,), (2,), (3,)]
    assert interests("mixed", 3) == [(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3), (0, 1, 2, 3)]
    assert interests("full", 2) == [(0, 1, 2, 3)] * 7
    named = Game.create("grid", observation="image", interests=[["shapes"], ["position_2", 2]])
    assert named.audience.interests == [(0, 1), (2, 3)]


def test_nothing_after_eos_is_heard():
    messages = np.array([[3, 0, 2, 1], [0, 0, 1, 0], [1, 2, 3, 1]])
    channel = Game.create(vocab_size=4, message_length=4, eos=True).channel
    assert channel.transmit(messages).tolist() == [[3, 0, 0, 0], [0, 0, 0, 0], [1, 2, 3, 1]]
    assert channel.spoken(messages).tolist() == [[1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 1]]
    assert (
        Game.create(vocab_size=4, message_length=4).channel.transmit(messages) == messages
    ).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_listener": 2}, "did you mean 'n_listeners'"),
        ({"world": "grid", "n_values": 3}, "unknown option 'n_values'"),
        ({"interests": "partial", "n_listeners": 3}, "conflicts"),
        ({"interests": [[0], [1]], "n_listeners": 3}, "conflicts"),
        ({"interests": [0, 1]}, "list of attributes"),
        ({"interests": [[4]]}, "at most 3"),
        ({"interests": [[1, 1]]}, "twice"),
        ({"interests": "mixed", "interest_size": 5}, "interest_size"),
        ({"interests": "mixed", "interest_size": 20, "n_attributes": 40}, "10,000 listeners"),
        ({"group_size": 2}, "more than n_listeners"),
        ({"n_candidates": 3}, "unless task='discriminate'"),
        ({"task": "discriminate", "n_candidates": 9001}, "at most 9000"),
        ({"world": "grid", "task": "reconstruct"}, "does not show position_1, position_2"),
        ({"world": "grid", "interests": [["positions"]]}, "at most 3 candidates"),
        ({"observation": "image"}, "unknown observation"),
        ({"eos": "no"}, "True or False"),
        ({"vocab_size": 0}, "at least 1"),
        ({"split": "test", "test_fraction": 0}, "empty"),
    ],
)
def test_impossible_options_name_their_cause(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Game.create(**options)
