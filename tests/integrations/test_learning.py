"""External trainers learn through the channel, and only through it."""

import importlib

import pytest

from tests.helpers import assert_learns_only_by_talking

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")
slow = pytest.mark.trainers


@pytest.mark.parametrize(
    ("name", "changes", "budget"),
    [
        ("sb3_shared_policy", {"n_values": 3}, {"steps": 120_000}),
        pytest.param("sb3_policy_per_agent", {}, {}, marks=slow),
        pytest.param("sb3_shared_policy", {}, {}, marks=slow),
        pytest.param("torchrl_mappo", {}, {}, marks=slow),
        pytest.param("sb3_grid", {"observation": "graph-edge"}, {}, marks=slow),
        pytest.param("sb3_grid", {"observation": "image"}, {}, marks=slow),
    ],
    ids=str,
)
def test_a_language_emerges_and_a_muted_channel_scores_chance(name, changes, budget):
    example = importlib.import_module(f"examples.{name}")
    heard, muted = (
        example.main(example.GAME | changes | channel, **budget, verbose=0)
        for channel in ({}, {"vocab_size": 1})
    )
    assert_learns_only_by_talking(f"{name} {changes}", heard, muted)


def test_a_gymnasium_listener_learns_the_scripted_language():
    assert (
        importlib.import_module("examples.gymnasium_listener").main(verbose=0)["train"].success
        > 0.9
    )


def test_the_torchrl_example_runs():
    results = importlib.import_module("examples.torchrl_mappo").main(updates=2, verbose=0)
    assert len(results["test"].corpus) == 3
