from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emcomm_envs
from emcomm_envs import Game
from emcomm_envs.game.channel import ERASED
from tests.helpers import assert_shares, perfect_policies, play_round

ROUNDS = np.arange(20_000)


def heard(message, **options):
    game = Game.create(n_listeners=2, message_length=len(message), vocab_size=5, **options)
    return game.hear(game.deal(0, ROUNDS), np.tile(message, (len(ROUNDS), 1, 1)))


@pytest.mark.parametrize("eos", [False, True])
def test_substitution_picks_evenly_among_the_other_symbols(eos):
    shares = [0, 0.1, 0.7, 0.1, 0.1] if eos else [0.075, 0.075, 0.7, 0.075, 0.075]
    assert_shares(heard([2, 2, 2], substitution=0.3, eos=eos), shares)


@pytest.mark.parametrize("kind", ["substitution", "erasure"])
def test_symbols_and_listeners_are_hit_independently(kind):
    hit = (heard([1, 2], **{kind: 0.25}) != [1, 2]).reshape(-1, 4)
    counts = [bin(pattern).count("1") for pattern in range(16)]
    assert_shares(hit @ [1, 2, 4, 8], [0.25**n * 0.75 ** (4 - n) for n in counts])


def test_erasure_and_substitution_do_not_depend_on_each_other():
    assert_shares(heard([0], erasure=0.5, substitution=0.4) + 1, [0.5, 0.3, 0.05, 0.05, 0.05, 0.05])


def test_permutation_gives_every_order_of_the_symbols_before_eos():
    both = heard([1, 2, 3, 0, 4], permutation=0.6, eos=True)
    orders = Counter(map(tuple, both.reshape(-1, 5).tolist()))
    assert {order[3:] for order in orders} == {(0, 0)}
    shares = [orders[order] / (2 * len(ROUNDS)) for order in sorted(orders)]
    assert shares == pytest.approx([0.5] + [0.1] * 5, abs=0.01)
    assert_shares((both[..., :3] == [1, 2, 3]).all(-1) @ [1, 2], [0.25] * 4)


@given(st.lists(st.integers(0, 4), min_size=2, max_size=6), st.sampled_from([0.3, 1]))
def test_noise_keeps_a_messages_length(message, chance):
    noise = dict.fromkeys(("substitution", "erasure", "permutation"), chance)
    game = Game.create(message_length=len(message), vocab_size=5, eos=True, **noise)
    got = game.hear(game.deal(0, np.arange(50)), np.tile(message, (50, 1, 1)))
    assert ((got != 0) == (np.arange(len(message)) < [*message, 0].index(0))).all()


def test_the_recorder_keeps_what_was_said_apart_from_what_each_listener_saw():
    env = emcomm_envs.parallel_env(n_listeners=2, erasure=0.3, substitution=0.3)
    env = emcomm_envs.RecordMessages(env)
    seen = []
    for seed in range(50):
        env.reset(seed=seed)
        hot = env.step({"speaker_0": [1, 2, 3, 4, 5]})[0]["listener_1"][1:].reshape(5, 10)
        seen.append(np.where(hot.any(1), hot.argmax(1), ERASED).tolist())
        env.step(dict.fromkeys(env.agents, env.target))
    assert env.corpus(window=50).messages == [[1, 2, 3, 4, 5]] * 50
    assert env.heard(window=50, listener=1).messages == seen != env.heard(window=50).messages


def test_a_perfect_language_survives_as_often_as_no_symbol_is_hit():
    env = emcomm_envs.parallel_env(n_listeners=2, group_size=2, substitution=0.1)
    result = emcomm_envs.evaluate(env, *perfect_policies(env), "train", max_items=3000)
    assert (result.accuracy, result.success) == pytest.approx((0.9**4, 0.9**8), abs=0.025)


def test_only_the_speaker_pays_for_each_symbol_up_to_eos():
    env = emcomm_envs.parallel_env(eos=True, length_cost=0.125)
    for message, length in (([0, 3, 3, 3, 3], 1), ([3, 3, 0, 3, 0], 3), ([3] * 5, 5)):
        rewards = play_round(env, lambda _, said=message: said, lambda _: env.target)
        assert rewards == {"speaker_0": 1 - 0.125 * length, "listener_0": 1}


def test_options_that_are_off_deal_nothing_and_those_that_are_on_change_no_target():
    plain = Game.create(task="discriminate").deal(0, ROUNDS[:50])
    rich = Game.create(task="discriminate", n_speakers=3, erasure=0.5).deal(0, ROUNDS[:50])
    assert (plain.sources, plain.shuffles, plain.changes) == (None, None, None)
    assert np.array_equal(plain.candidates, rich.candidates)
