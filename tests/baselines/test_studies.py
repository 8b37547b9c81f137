import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from emcomm_baselines import RunFolder
from emcomm_baselines.cli import main
from emcomm_baselines.studies import STUDIES, Study, run_study
from emcomm_baselines.studies.statistics import summarise

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")

TOML = """
preset = "quick"
seeds = 2
measures = ["train_accuracy"]
[options]
n_values = 3
hidden_size = 8
batch_size = 32
max_steps = 150
eval_every = 10
stop_accuracy = "None"
checkpoint_seconds = 0.05
device = "cpu"
[conditions]
apart = { group_size = 1 }
impossible = { group_size = 3 }
together = {}
"""


@pytest.fixture(scope="module")
def shared_runs(tmp_path_factory):
    return tmp_path_factory.mktemp("studies")


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_runs_for_a_few_steps(name, shared_runs, features_file, shapes3d_file):
    study = STUDIES[name]
    changes = {"max_steps": 2, "hidden_size": 8, "batch_size": 8, "device": "cpu"}
    changes |= {
        "features": {"data": features_file, "class_fraction": 0.5},
        "shapes3d": {"data": shapes3d_file, "observation": "vector"},
        "scenes": {"cnn": "multi-entity"},
        "grid": {"test_fraction": 0.02, "eval_items": 50, "informed_speaker": False},
    }.get(study.preset, {})
    result = run_study(study, "small", shared_runs, seeds=1, changes=changes, workers=1)
    assert not result.failures
    assert all(path.stat().st_size for path in result.files)
    assert result.table["n"].any()
    paper = study.plan(shared_runs, [0], {})
    assert len({runs[0].folder for runs in paper.values()}) == len(paper)


def test_the_list_names_every_figure_and_table(capsys):
    assert main(["study", "--list"]) == 0
    listed = capsys.readouterr().out
    wanted = [f"One-to-many, figure {n}" for n in (1, 2, 3, 5, 6, 10, 11)]
    wanted += ["figures 4 and 12", "table 1", "table 2"]
    assert all(x in listed for x in [*wanted, *(f"Multi-entity, figure {n}" for n in range(2, 6))])


def test_the_table_agrees_with_scipy_and_shows_converged_runs_apart(tmp_path):
    values = {"a": [0.1, 0.2, 0.4, 0.9], "b": [0.5, 0.55, 0.7, None]}
    conditions = {"a": {}, "b": {"n_listeners": 2}}
    study = Study(
        name="s",
        conditions=conditions,
        measures=["topsim"],
        published={"a": {"topsim": [0.3, 0.1]}},
    )
    plan = study.plan(tmp_path, range(4), {})
    for label, runs in plan.items():
        for run, value in zip(runs, values[label], strict=True):
            run.folder.mkdir(parents=True)
            RunFolder(run.folder).write_result(
                {"topsim": value, "converged": run.seed < 3, "diverged": value is None}
            )
    a, b = summarise(study, plan).to_dict("records")
    assert (a["n"], a["converged_n"], b["n"], b["diverged"], a["published_mean"]) == (
        4,
        3,
        3,
        1,
        0.3,
    )
    assert (a["mean"], a["converged_mean"], a["sd"]) == pytest.approx(
        (0.4, 0.7 / 3, np.std(values["a"], ddof=1))
    )
    assert (a["low"], a["high"]) == pytest.approx(
        stats.ttest_1samp(values["a"], 0).confidence_interval()
    )
    assert b["p"] == pytest.approx(
        stats.ttest_ind(values["a"], values["b"][:3], equal_var=False).pvalue
    )
    with pytest.raises(ValueError, match="did you mean 'topsim'"):
        summarise(replace(study, measures=["topsin"]), plan)


def test_killed_then_run_twice_at_once_no_run_is_lost_or_repeated(tmp_path):
    (tmp_path / "mine.toml").write_text(TOML)
    command = [sys.executable, "-m", "emcomm_baselines.cli", "study", tmp_path / "mine.toml"]
    command += ["--out", tmp_path, "--workers"]
    with subprocess.Popen([*command, "1"], start_new_session=True) as first:
        while (
            len(list(tmp_path.glob("runs/*/*/checkpoint.safetensors"))) < 3 and first.poll() is None
        ):
            time.sleep(0.01)
        os.killpg(first.pid, signal.SIGKILL)
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*/*/result.json")}
    assert len(finished) == 2
    twins = [subprocess.Popen([*command, n], stderr=subprocess.PIPE, text=True) for n in "12"]
    for twin in twins:
        assert "more than n_listeners" in twin.communicate()[1]
        assert twin.returncode == 1
    assert all(path.stat().st_mtime_ns == when for path, when in finished.items())
    for folder in tmp_path.glob("runs/*/*"):
        assert [row["step"] for row in RunFolder(folder).metrics()] == list(range(10, 151, 10))
    assert pd.read_csv(tmp_path / "mine-small.csv")["n"].tolist() == [2, 0, 2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("seeds", "seed"), "did you mean 'seeds'"),
        (("n_values", "n_value"), "n_values"),
        (("= 2", "="), "TOML"),
    ],
)
def test_a_mistake_in_a_study_file_is_named_before_anything_runs(tmp_path, capsys, change, cause):
    (tmp_path / "mine.toml").write_text(TOML.replace(*change))
    assert main(["study", str(tmp_path / "mine.toml"), "--out", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()


@pytest.mark.slurm
def test_a_study_runs_on_slurm(tmp_path):
    (tmp_path / "mine.toml").write_text(TOML)
    result = run_study(Study.from_toml(tmp_path / "mine.toml"), out=tmp_path, slurm={"time": 5})
    assert result.table["n"].tolist() == [2, 0, 2]
    assert all("more than n_listeners" in problem for problem in result.failures.values())
    assert len(list(tmp_path.glob("slurm/*_result.pkl"))) == 3
