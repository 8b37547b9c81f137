from dataclasses import replace

import numpy as np
import pytest
import torch

import emcomm_envs
from emcomm_baselines import load_listeners, load_speaker, preset, train, train_seeds
from emcomm_baselines.training.learner import Learner
from tests.baselines.cases import CASES, LEARNERS, MODULE_CASES, NOISE, TINY
from tests.baselines.resuming import broken_and_whole
from tests.oracle import assert_same_gradients

pytestmark = pytest.mark.cuda


def on_cuda(config, **changes):
    return replace(config, **{"device": "cuda", "precision": "float32", "compile": False} | changes)


@pytest.fixture(autouse=True)
def exact_convolutions(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.mark.parametrize(
    "case", ["groups", "discriminate", "edge", "population", "soft-noise", "padded"]
)
def test_cuda_deals_the_same_rounds_as_numpy(case):
    game = CASES[case].game()
    dealt = game.deal(7, torch.arange(500, device="cuda"))
    for ours, theirs in zip(dealt, game.deal(7, np.arange(500)), strict=True):
        assert theirs is None or np.array_equal(ours.cpu(), theirs)


@pytest.mark.parametrize("case", CASES)
def test_gradients_equal_plain_pytorch(case):
    assert_same_gradients(on_cuda(CASES[case]))


@pytest.mark.parametrize("case", ["groups", "eos", "edge", "image", "noise-eos", "padded"])
def test_a_step_reads_nothing_from_the_device(case):
    learner = Learner(on_cuda(CASES[case]), CASES[case].game(), [0, 1])
    learner.capture = False
    learner.step()
    torch.cuda.set_sync_debug_mode("error")
    try:
        learner.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert learner.is_finite() == [True, True]


@pytest.mark.parametrize(
    ("case", "compiled"),
    [(case, False) for case in ("groups", "edge", "population", "soft-noise", "padded", "lstm")]
    + [(case, True) for case in ("groups", "edge", "noise-eos")],
)
def test_captured_steps_equal_eager_ones_across_a_reset(case, compiled):
    eager = Learner(on_cuda(CASES[case]), CASES[case].game(), [0, 1])
    eager.capture = False
    captured = Learner(on_cuda(CASES[case], compile=compiled), CASES[case].game(), [0, 1])
    for step in range(6):
        for learner in (eager, captured):
            if step == 3:
                learner.reset_listener(0)
            learner.step()
        torch.testing.assert_close(captured.figures, eager.figures, atol=2e-3, rtol=2e-3)


def test_compiled_dealing_is_exact_where_items_come_from_hashes():
    game = replace(CASES["padded"], **NOISE).game()
    rounds = torch.arange(500, device="cuda")
    seeds = torch.full_like(rounds, 7)
    expected = game.deal(seeds, rounds)
    torch.testing.assert_close(torch.compile(game.deal, fullgraph=True)(seeds, rounds), expected)


@pytest.mark.parametrize("case", MODULE_CASES)
def test_other_agents_take_the_same_steps_as_on_a_cpu(case):
    configs = MODULE_CASES[case], on_cuda(MODULE_CASES[case])
    learners = [Learner(config, config.game(), [0, 1]) for config in configs]
    for learner in learners * 2:
        learner.step()
    figures = (learner.figures for learner in learners)
    torch.testing.assert_close(*figures, atol=1e-2, rtol=1e-2, check_device=False)


def test_a_captured_run_resumes_with_its_reset_schedule(tmp_path):
    config = on_cuda(TINY, resets="staggered", reset_every=4, max_steps=12)
    weights = broken_and_whole(config, tmp_path, at=6)
    torch.testing.assert_close(*weights, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("precision", ["float32", "tf32", "bfloat16"])
@pytest.mark.parametrize("estimator", ["reinforce", "gumbel"])
def test_agents_learn_on_cuda_and_play_on_a_cpu(tmp_path, estimator, precision):
    config = on_cuda(TINY, estimator=estimator, precision=precision, out=tmp_path)
    env = emcomm_envs.parallel_env(**config.env_options)
    for result in train_seeds(config, [0, 1]):
        run = tmp_path / f"seed-{result['seed']}"
        played = emcomm_envs.evaluate(env, load_speaker(run), load_listeners(run), "train")
        assert played.accuracy == result["train_accuracy"] >= 0.75


def test_features_train_on_cuda_with_shared_candidates(tmp_path, features_file):
    config = preset(
        "features", data=features_file, class_fraction=0.5, n_candidates=10, n_listeners=2
    )
    config = on_cuda(
        config, hidden_size=64, batch_size=256, learning_rate=0.005, max_steps=400, out=tmp_path
    )
    assert all(result["test_accuracy"] > 0.3 for result in train_seeds(config, [0, 1]))


def test_running_out_of_memory_names_the_option(tmp_path):
    config = on_cuda(preset("attributes"), batch_size=2**22, hidden_size=16384, out=tmp_path)
    with pytest.raises(MemoryError, match="lower batch_size"):
        train(replace(config, listener_hidden_size=8))


@pytest.mark.parametrize("name", LEARNERS)
def test_every_game_and_estimator_trains_as_on_a_cpu(name):
    config = LEARNERS[name]
    learners = [
        Learner(x, x.game(), [0, 1]) for x in (replace(config, device="cpu"), on_cuda(config))
    ]
    for learner in learners:
        learner.step()
    on_host, on_device = (learner.figures["loss"].cpu() for learner in learners)
    torch.testing.assert_close(on_device, on_host, atol=0.02, rtol=0.02)
