"""Held-out combinations, and skewed frequencies."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emcomm_envs
from emcomm_envs import Game
from emcomm_envs.arrays import places_in
from emcomm_envs.worlds import AttributesWorld, GridWorld, ScenesWorld
from tests.helpers import assert_shares


def drawn(world, split, count=5000):
    return (
        Game.create(world, split, task="reconstruct", observation="vector")
        .deal(0, np.arange(count))
        .targets
    )


def kinds(items, columns):
    return set(map(tuple, items[:, columns].tolist()))


@given(st.integers(3, 8), st.integers(0, 99), st.sampled_from([(0, 1), (2, 0)]))
def test_held_out_pairs_never_train_and_their_values_all_do(n_values, seed, columns):
    rule = "pairs" if columns == (0, 1) else [f"attribute_{i}" for i in columns]
    world = AttributesWorld(3, n_values, 0.3, seed, hold_out=rule)
    train, test = (world.split(name).items.host for name in ("train", "test"))
    assert len(train) + len(test) == n_values**3
    assert not kinds(train, columns) & kinds(test, columns)
    assert len(kinds(test, columns)) == round(0.3 * n_values**2)
    assert all(len(set(column)) == n_values for column in train.T)


def test_listed_combinations_are_exactly_the_test_items():
    rule = [{"shape": 1, "scale": 2}, {"floor_hue": 0, "wall_hue": 0}]
    test = ScenesWorld(hold_out=rule).split("test").items.host
    assert (((test[:, 4] == 1) & (test[:, 3] == 2)) | ~test[:, :2].any(1)).all()
    assert len(test) == 256 + 256 - 16


def test_pairs_stay_out_in_a_world_too_large_to_list():
    world = AttributesWorld(12, 10, hold_out="pairs")
    train, test = (kinds(drawn(world, name), (0, 1)) for name in ("train", "test"))
    assert (len(train), len(test), train & test) == (90, 10, set())
    game = Game.create(world, "test", interests=[[0, 1, 11]])
    assert game.task.no_channel_accuracy() == pytest.approx(0.01)


@pytest.mark.parametrize("sizes", [{}, {"grid_size": 4, "n_entities": (1, 3), "n_colours": 4}])
def test_held_out_shapes_never_meet_in_training(sizes):
    world = GridWorld(hold_out=[["eagle", "rabbit"], ["cat", "dog"]], **sizes)
    for name in ("train", "test"):
        items = [
            set(world.describe(x).replace(":", "_").split("_")) for x in drawn(world, name, 3000)
        ]
        met = [{"eagle", "rabbit"} <= words or {"cat", "dog"} <= words for words in items]
        assert set(met) == {name == "test"}


def test_random_shape_pairs_stay_out_in_either_order():
    world = GridWorld(hold_out="pairs")
    train, test = (np.sort(world.split(name).items.host[:, :2]) for name in ("train", "test"))
    assert not kinds(train, (0, 1)) & kinds(test, (0, 1))
    assert (len(kinds(test, (0, 1))), len(np.unique(train))) == (245, 50)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hold_out": "pair"}, "'pairs'"),
        ({"hold_out": ["attribute_0", "atribute_1"]}, "did you mean"),
        ({"hold_out": [{"attribute_0": 10}]}, "attribute_0=10"),
        ({"hold_out": [{"attribute_0": 1}], "test_fraction": 0.2}, "no meaning"),
        ({"hold_out": "pairs", "test_fraction": 0.95}, "every value"),
        ({"hold_out": ["attribute_0", "attribute_9"], "n_attributes": 10}, "first 6"),
        ({"world": "grid", "hold_out": [["eagle", "rabit"]]}, "did you mean 'rabbit'"),
        ({"world": "grid", "hold_out": "pairs", "n_entities": 1}, "two or more"),
    ],
    ids=str,
)
def test_a_bad_hold_out_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        Game.create(**options)


@pytest.mark.parametrize("task", ["reconstruct", "discriminate"])
def test_targets_follow_zipfs_law(task):
    few = {"n_candidates": 2} if task == "discriminate" else {}
    game = Game.create(n_attributes=2, n_values=4, split="all", zipf=1.2, task=task, **few)
    numbers = places_in(game.split.items.host, game.deal(0, np.arange(50_000)).targets)
    law = np.arange(1, 17) ** -1.2
    assert_shares(np.argsort(np.argsort(-game.split.weights))[numbers], law / law.sum())


@pytest.mark.parametrize("distractors", ["random", "hard"])
@pytest.mark.parametrize("pick", [np.argmin, np.argmax])
def test_how_common_a_candidate_is_says_nothing_in_play_or_in_evaluation(pick, distractors):
    game = Game.create(task="discriminate", zipf=1, distractors=distractors)
    for deal in (game.deal(0, np.arange(9000)), next(game.survey(9000))):
        numbers = places_in(game.split.items.host, deal.candidates.reshape(-1, 4))
        guesses = pick(game.split.weights[numbers].reshape(-1, 5), axis=1)
        assert_shares(guesses == deal.solutions[:, 0, 0], [0.8, 0.2])


@pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")
def test_recorded_success_is_of_rounds_as_played_and_evaluation_counts_each_item_once():
    env = emcomm_envs.RecordMessages(emcomm_envs.parallel_env(n_values=3, zipf=1.5))
    commonest = env.game.split.items.host[env.game.split.weights.argmax()]
    for seed in range(2000):
        env.reset(seed=None if seed else 0)
        env.step({"speaker_0": [0] * 5})
        env.step({"listener_0": commonest})
    scores = env.scores()
    assert scores["success"] == pytest.approx(scores["no_channel_accuracy"], abs=0.04)
    result = emcomm_envs.evaluate(env, lambda _: [0] * 5, lambda _: commonest, "train")
    assert result.success == result.no_channel_accuracy == 1 / 73
