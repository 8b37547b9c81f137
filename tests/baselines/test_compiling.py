"""Compiling a whole small step on a CPU."""

import shutil
from dataclasses import replace

import pytest
import torch

from emcomm_baselines import RunFolder, preset
from emcomm_baselines.cli import main, spreading
from emcomm_baselines.training import compiling
from emcomm_baselines.training.learner import Learner
from emcomm_baselines.training.loop import runs_of
from tests.baselines.cases import CASES, MODULE_CASES
from tests.baselines.falling_back import assert_falls_back_unless_asked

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
    assert_falls_back_unless_asked(
        CASES["edge"], "uncompiled.*gradients differ", "gradients differ"
    )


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


def test_seeds_of_a_one_core_step_are_shared_among_the_cores(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    for changes, expected in (({}, [[0, 2, 4], [1, 3]]), ({"epochs": 5}, [[0, 1, 2, 3, 4]])):
        jobs = spreading.shares(runs_of(preset("grid", device="cpu", **changes), range(5)))
        assert [[run.seed for run in job] for job in jobs] == expected


def test_seeds_in_other_processes_report_and_finish(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(spreading, "shares", lambda runs: [runs[:1], runs[1:]])
    flags = "quick --n-values 3 --hidden-size 8 --batch-size 8 --max-steps 4 --eval-every 2"
    assert main(["train", *flags.split(), "--seeds", "3", "--out", str(tmp_path)]) == 0
    assert [RunFolder(tmp_path / f"seed-{i}").result()["steps"] for i in range(3)] == [4] * 3
    said = capsys.readouterr().err
    assert "In 2 processes" in said
    assert "2/4 loss" in said
