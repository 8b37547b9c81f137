import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emcomm_envs
from emcomm_envs import Game, Recorder, RecordMessages, evaluate
from tests.helpers import perfect_policies, play_round


def feed(recorder, start, count):
    """Rounds whose message is their own number."""
    numbers = np.arange(start, start + count)
    deal = recorder.game.deal(0, numbers)
    answers = np.zeros((count, 1, deal.targets.shape[1]), int)
    messages = numbers[:, None] // 10 ** np.arange(5) % 10
    said, game = messages[:, None], recorder.game
    rounds = emcomm_envs.Round(game, deal)
    rounds.act(said)
    rounds.act(answers)
    recorder.add_batch(rounds)
    return list(zip(map(tuple, deal.targets.tolist()), messages.tolist(), strict=True))


def as_dict(corpus):
    return dict(zip(map(tuple, corpus.meanings.tolist()), corpus.messages, strict=True))


@given(st.lists(st.integers(1, 900), min_size=1, max_size=8), st.integers(1, 50))
def test_latest_and_window_match_a_plain_log_however_rounds_are_shared_out(sizes, window):
    game = Game.create(n_attributes=2)
    recorders, log = [Recorder(game, window), Recorder(game, window)], []
    for i, size in enumerate(sizes):
        log += feed(recorders[i % 2], len(log), size)
    merged = Recorder.merged(recorders)
    assert merged.n_rounds == len(log)
    assert as_dict(merged.corpus()) == dict(log)
    assert merged.corpus(window).messages == [message for _, message in log[-window:]]


def test_memory_is_bounded_even_where_items_never_repeat():
    recorder = Recorder(Game.create(n_attributes=10, n_values=100), window=500, max_items=2000)
    tracemalloc.start()
    for start in range(0, 200_000, 1000):
        log = feed(recorder, start, 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
    assert len(recorder.corpus()) == 2000
    assert dict(log).items() <= as_dict(recorder.corpus()).items()
    with pytest.raises(ValueError, match="only the last 500"):
        recorder.scores(window=501)


def test_scores_forget_what_was_said_while_learning():
    env = RecordMessages(
        emcomm_envs.parallel_env(n_attributes=2, n_values=3, message_length=2, vocab_size=3)
    )
    with pytest.raises(ValueError, match="no round"):
        env.scores()
    env.reset(seed=0)
    speaker, listener = perfect_policies(env)
    for policy in (lambda _: env.action_space("speaker_0").sample(), speaker):
        for _ in range(150):
            play_round(env, policy, listener)
    scores = env.scores()
    assert (scores["success"], scores["topsim"], scores["n_items"]) == pytest.approx((1, 1, 8))
    assert 0.5 <= env.scores(window=300)["success"] < 0.6


@pytest.mark.parametrize("make", [emcomm_envs.parallel_env, emcomm_envs.aec_env])
def test_evaluate_plays_each_item_once_and_disturbs_nothing(make):
    env, twin = RecordMessages(make(n_values=4, n_listeners=2, group_size=2)), make(n_values=4)
    speaker, listener = perfect_policies(env)
    for one in (env, twin):
        one.reset(seed=1)
    result = evaluate(env, speaker, [listener, lambda seen: (listener(seen) + 1) % 4])
    assert (result.success, result.accuracy) == (0, 0.5)
    assert (result.corpus.meanings == env.game.world.split("test").items.host).all()
    assert (result.corpus.split, env.recorder.n_rounds) == ("test", 0)
    for _ in range(3):
        assert (env.unwrapped.target == twin.target).all()
        env.reset()
        twin.reset()


def test_generalisation_counts_only_full_interest_listeners():
    env = emcomm_envs.parallel_env(n_values=4, interests="mixed")
    speaker, listener = perfect_policies(env)
    result = evaluate(env, speaker, [listener] * 4 + [lambda seen: (listener(seen) + 1) % 4])
    assert (result.full_interest_accuracy, result.partial_interest_accuracy) == (0, 1)
    partial = evaluate(emcomm_envs.parallel_env(n_values=4, interests="partial"), speaker, listener)
    assert math.isnan(partial.full_interest_accuracy)


def test_a_muted_speaker_scores_the_no_channel_figure():
    env = emcomm_envs.parallel_env(n_attributes=2, n_values=3, n_listeners=2, group_size=2)
    result = evaluate(env, lambda _: [0] * 5, lambda _: [1, 2], split="all")
    assert result.success == result.no_channel_accuracy == pytest.approx(1 / 9)


def test_item_scripts_come_from_the_recorder():
    env = RecordMessages(emcomm_envs.parallel_env("grid", message_length=2))
    for _ in range(60):
        play_round(env, lambda _: env.unwrapped.target[:2] + 1, lambda _: 0)
    scores = env.scores()
    assert len([name for name in scores if name.startswith("topsim/")]) == 11
    assert scores["topsim/shape-disentangled+position-none"] == pytest.approx(1)
    assert abs(scores["topsim/shape-none+position-2d"]) < 0.15
