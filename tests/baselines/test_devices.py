"""bfloat16 and compiled gates on a CPU, and stepping down where a device lacks something."""

import shutil
from dataclasses import replace

import pytest
import torch

from emcomm_baselines import devices, train
from emcomm_baselines.agents import gates
from emcomm_baselines.training import team
from emcomm_baselines.training.learner import Learner
from tests.baselines.cases import CASES, TINY
from tests.baselines.falling_back import assert_falls_back_unless_asked
from tests.baselines.resuming import broken_and_whole
from tests.oracle import assert_same_gradients, batch_at

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


@pytest.fixture
def all_sizes_fused(monkeypatch):
    """The fused path's own arithmetic, without the seconds that compiling it takes."""
    monkeypatch.setattr(gates, "LARGE", 1)
    monkeypatch.setattr(gates, "_compiled", lambda function: function)


@pytest.mark.parametrize("case", ["groups", "eos", "whole-tree", "noise", "scenes", "edge"])
def test_fused_gates_have_plain_pytorchs_gradients(case, all_sizes_fused):
    with gates.fusing(True):
        assert_same_gradients(CASES[case])


@pytest.mark.parametrize("fused", [False, True])
def test_listeners_past_the_memory_budget_have_the_same_gradients(
    monkeypatch, fused, all_sizes_fused
):
    monkeypatch.setattr(team, "_REMEMBERED_BYTES", 0)
    with gates.fusing(fused):
        assert_same_gradients(CASES["onednn"])


@pytest.mark.parametrize("compiled", [False, True])
def test_bfloat16_gradients_are_near_float32s(compiled):
    if compiled and not shutil.which("g++"):
        pytest.skip("needs a C++ compiler")
    # With one symbol and greedy answers, rounding can change no draw.
    config = replace(CASES["onednn"], vocab_size=1, message_length=2, listener_answers="greedy")
    config = replace(config, n_values=2) if compiled else replace(config, message_length=5)
    config, grads = replace(config, entropy_weight=0), []
    torch.compiler.reset()
    for halved in (False, True):
        learner = Learner(config, config.game(), [0])
        with gates.fusing(compiled and halved):
            with torch.autocast("cpu", torch.bfloat16, enabled=halved):
                loss = learner.estimator(learner.team, batch_at(learner, 0))["loss"]
            found = torch.autograd.grad(loss.sum(), [*learner.team.listeners.parameters()])
        grads.append(torch.cat([grad.flatten() for grad in found]))
    assert 0 < (grads[1] - grads[0]).norm() < 0.05 * grads[0].norm()


@pytest.mark.parametrize("case", CASES)
def test_every_case_takes_a_bfloat16_step_near_the_float32_one(case, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    losses = []
    for precision in ("float32", "bfloat16"):
        learner = Learner(replace(CASES[case], precision=precision), CASES[case].game(), [0])
        learner.step()
        assert (learner.precision, learner.is_finite()) == (precision, [True])
        losses.append(learner.figures["loss"].item())
    assert losses[1] == pytest.approx(losses[0], rel=0.2, abs=0.2)


def test_a_bfloat16_run_learns_and_resumes_to_the_bit(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    config = replace(TINY, precision="bfloat16", stop_accuracy=0.75)
    result = train(replace(config, out=tmp_path / "run"))
    assert (result["converged"], result["precision"]) == (True, "bfloat16")
    weights = broken_and_whole(replace(config, max_steps=8), tmp_path, at=5)
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_devices_without_bfloat16_or_triton_step_down_and_say_so(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 5))
    for device in (CPU, CUDA):
        with pytest.warns(UserWarning, match="no native bfloat16"):
            assert devices.usable_precision(device, "bfloat16") == "float32"
    assert "too old" in devices.obstacle_to_compiling(CUDA)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setattr(devices, "has_triton", lambda: False)
    assert devices.usable_precision(CUDA, "bfloat16") == "bfloat16"
    assert devices.obstacle_to_compiling(CUDA) == "Triton is not installed"


def test_a_failed_compiler_is_an_error_only_if_it_was_asked_for(monkeypatch):
    def broken(*_):
        raise OSError("no C++ compiler")

    monkeypatch.setattr(gates, "_compiled", lambda f: torch.compile(f, backend=broken))
    assert_falls_back_unless_asked(
        CASES["onednn"], "uncompiled.*no C.. compiler", "compile=True is not possible"
    )


@pytest.mark.skipif(not hasattr(torch.backends.cudnn, "conv"), reason="needs torch 2.9")
def test_a_users_fp32_precision_survives_a_step():
    matmul = torch.backends.cuda.matmul
    with devices.allowing_tf32(False):  # which also undoes this test's change
        matmul.fp32_precision = "tf32"
        with devices.allowing_tf32(False):
            assert not matmul.allow_tf32
        assert matmul.fp32_precision == "tf32"
