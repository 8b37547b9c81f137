"""Compiling a whole small step on a CPU."""

import shutil
from dataclasses import replace

import pytest
import torch

from emcomm_baselines import preset
from emcomm_baselines.training import compiling
from emcomm_baselines.training.learner import Learner
from tests.baselines.cases import CASES, MODULE_CASES

needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")


def learner_of(config, seeds=(0,)):
    return Learner(config, config.game(), list(seeds))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, True),
        ({"observation": "graph-functor", "n_listeners": 2}, True),
        ({"epochs": 5}, False),
        ({"observation": "image"}, False),
        ({"speaker_network": "transformer"}, False),
        ({"compile": False}, False),
    ],
)
def test_long_runs_on_graphs_compile(changes, expected):
    assert learner_of(preset("grid", device="cpu", **changes)).compiled is expected


def test_a_traced_step_trains_as_the_eager_one_does(monkeypatch):
    """The forms that only a compiler is given, without the minute that its kernels take."""
    monkeypatch.setattr(
        compiling, "compiled", lambda f, *_: torch.compile(f, backend="eager", fullgraph=True)
    )
    config = replace(CASES["edge"], optimiser="sgd")
    both = [learner_of(replace(config, compile=x), [0, 1]) for x in (False, True)]
    for learner in both * 2:
        learner.step()
    assert both[1].compiled
    torch.testing.assert_close(both[0].state(), both[1].state(), atol=1e-5, rtol=1e-4)


def test_a_miscompiled_step_is_never_used(monkeypatch):
    def miscompiled(function, *_):
        return lambda *inputs: {name: 1.01 * x for name, x in function(*inputs).items()}

    monkeypatch.setattr(compiling, "compiled", miscompiled)
    automatic, eager = (learner_of(CASES["edge"]) for _ in range(2))
    automatic.compiled = True
    with pytest.warns(UserWarning, match="uncompiled.*gradients differ"):
        automatic.step()
    eager.step()
    torch.testing.assert_close(automatic.state(), eager.state(), atol=0, rtol=0)
    with pytest.raises(ValueError, match="gradients differ"):
        learner_of(replace(CASES["edge"], compile=True)).step()


def test_parts_that_cannot_be_traced_still_train_when_compiling_is_asked_for():
    learner = learner_of(replace(MODULE_CASES["transformer"], compile=True))
    learner.step()
    assert learner.is_finite() == [True]


@needs_compiler
@pytest.mark.compiler
@pytest.mark.parametrize("seeds", [[0], [0, 1, 2]])
@pytest.mark.parametrize("view", ["graph-edge", "graph-functor"])
def test_the_real_compilers_step_passes_the_check_and_repeats_to_the_bit(view, seeds):
    both = [learner_of(preset("grid", observation=view, compile=True), seeds) for _ in range(2)]
    for learner in both:
        for _ in range(20):
            learner.step()
    torch.testing.assert_close(both[0].state(), both[1].state(), atol=0, rtol=0)
