"""External trainers learn through the channel, and only through it."""

import importlib
import re

import pytest

from tests.helpers import assert_learns_only_by_talking

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")
slow = pytest.mark.trainers


@pytest.mark.parametrize(
    ("name", "changes", "budget"),
    [
        ("sb3_policy_per_agent", {"n_attributes": 2}, {"updates": 40}),
        pytest.param("sb3_policy_per_agent", {}, {}, marks=slow),
        pytest.param("sb3_shared_policy", {}, {}, marks=slow),
        pytest.param("sb3_dialogue", {}, {}, marks=slow),
        pytest.param("torchrl_mappo", {}, {}, marks=slow),
        pytest.param("sb3_grid", {}, {}, marks=slow),
        pytest.param("sb3_grid", {"observation": "image"}, {}, marks=slow),
    ],
    ids=str,
)
def test_a_language_emerges_and_a_muted_channel_scores_chance(name, changes, budget):
    example = importlib.import_module(f"examples.{name}")
    heard, muted = (
        example.main(example.GAME | changes | channel, **budget, report=None)
        for channel in ({}, {"vocab_size": 1})
    )
    assert_learns_only_by_talking(f"{name} {changes}", heard, muted)


def test_a_gymnasium_listener_learns_the_scripted_language():
    assert (
        importlib.import_module("examples.gymnasium_listener").main(verbose=0)["train"].success
        > 0.9
    )


@pytest.mark.parametrize(
    ("name", "budget", "n_rounds"),
    [
        ("torchrl_mappo", {"updates": 2}, 62),
        ("sb3_shared_policy", {"steps": 1}, 12),
        ("sb3_dialogue", {"updates": 2}, 13 * 6),
        ("sb3_grid", {"updates": 1}, 1000),
    ],
)
def test_the_other_examples_run(name, budget, n_rounds):
    results = importlib.import_module(f"examples.{name}").main(**budget, report=None)
    assert len(results["test"].corpus) == n_rounds


def test_progress_shows_chance_beside_success(capsys):
    importlib.import_module("examples.sb3_policy_per_agent").main(updates=1)
    assert re.search(
        r"success 0.00 \(chance 0.0018\), TopSim .* \(shuffled", capsys.readouterr().out
    )
