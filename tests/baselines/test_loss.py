"""The one-to-many paper's loss, and the presets that are built on it."""

from dataclasses import replace

import pytest
import torch

from emcomm_baselines import PRESETS, preset, train
from emcomm_baselines.estimators.advantage import Advantage
from emcomm_baselines.training.learner import Learner

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")

SMALL = {"hidden_size": 64, "batch_size": 256, "learning_rate": 0.003, "precision": "float32"}


def test_the_papers_loss_learns_as_written(tmp_path):
    config = preset("attributes", **SMALL, n_values=3, max_steps=3000, stop_accuracy=0.5)
    weights = config.entropy_weight, config.cross_entropy_weight, config.success_weight
    assert (config.advantage, config.appended_symbol, weights) == ("raw", True, (0.5, 0.4, 1))
    assert train(replace(config, device="cpu", out=tmp_path))["train_accuracy"] >= 0.5


def test_the_pixel_preset_learns_to_name_a_colour(tmp_path):
    sizes = {"batch_size": 64, "max_steps": 300, "eval_every": 50, "eval_items": 200}
    config = preset("scenes", **sizes, interests=[["wall_hue"]], stop_accuracy=0.9, device="cpu")
    assert train(replace(config, out=tmp_path))["train_accuracy"] >= 0.85


def test_a_standardised_advantage_is_centred_when_the_running_mean_lags():
    advantage = Advantage(1, 1, running=True, kind="standardised")
    advantage(torch.zeros(1, 100, 1))
    advantage.update()
    near_convergence = advantage(1 - 1e-3 * torch.linspace(0, 1, 100).view(1, -1, 1))
    assert (near_convergence.mean(), near_convergence.std()) == pytest.approx((0, 1), abs=1e-3)


def test_weighting_success_is_dividing_the_other_weights():
    def loss(**weights):
        config = preset("attributes", **SMALL, n_values=2, device="cpu", **weights)
        learner = Learner(config, config.game(), [0])
        learner.step()
        return learner.figures["loss"].item()

    divided = loss(entropy_weight=0.05, cross_entropy_weight=0.04)
    assert loss(success_weight=10) == pytest.approx(10 * divided, rel=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PRESETS)
def test_no_preset_pays_more_for_noise_than_for_information(
    name, features_file, shapes3d_file, table_file
):
    files = {
        "features": {"data": features_file, "n_candidates": 10},
        "shapes3d": {"data": shapes3d_file, "observation": "vector"},
        "table": {"data": table_file, "meanings": ["colour", "length"]},
        "pictures": {"data": table_file},
    }
    config = preset(name, **SMALL, device="cpu", **files.get(name, {}))
    Learner(config, config.game(), [0])


def test_settings_that_do_are_warned_of():
    config = preset("attributes", **SMALL, n_attributes=6, n_values=2)
    with pytest.warns(UserWarning, match="entropy earns the speaker 0.083 .* information 0.067"):
        Learner(config, config.game(), [0])
