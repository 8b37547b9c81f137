import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest
from filelock import FileLock
from scipy import stats

from emcomm_baselines import RunFolder, preset, train
from emcomm_baselines.cli import main
from emcomm_baselines.studies import STUDIES, Study, run_study
from emcomm_baselines.studies.executors import slurm_parameters
from emcomm_baselines.studies.figures import curves_of
from emcomm_baselines.studies.measures import curve_names, result_names
from emcomm_baselines.studies.statistics import summarise
from tests.baselines.cases import CASES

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
        "grid": {"test_fraction": 0.02, "eval_items": 50, "informed_speaker": False},
    }.get(study.preset, {})
    changes |= {"reset_every": 1, "batch_size": 600} if name == "iterated-learning" else {}
    if name == "generations":
        conditions = {k: x and x | {"reset_every": 1} for k, x in study.small["conditions"].items()}
        conditions["generations"] |= {"frozen_steps": 0, "imitation_steps": 2}
        study, changes["batch_size"] = replace(study, small={"conditions": conditions}), 64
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
            RunFolder(run.folder).write_config(run)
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
        (("train_accuracy", "topsin"), "did you mean 'topsim'"),
        (("seeds = 2", 'curves = ["los"]'), "did you mean 'loss'"),
        (('["train_accuracy"]', '"topsim"'), "measures must be a list"),
        (('["train_accuracy"]', "[]"), "at least one"),
        (("seeds = 2", 'versus = "apart"'), "versus must map"),
        (("seeds = 2", "versus = { apart = 1 }"), "unknown condition 1"),
        (("seeds = 2", "published = { apart = { topsim = 1 } }"), "[mean, sd]"),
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


@pytest.mark.parametrize(
    "config",
    [
        *(CASES[case] for case in ("groups", "noise-eos", "edge")),
        preset("features", n_candidates=5, hidden_size=8, item_embedding=8, batch_size=8),
    ],
    ids=lambda config: config.world,
)
def test_the_figures_known_in_advance_are_those_that_a_run_has(config, tmp_path, features_file):
    data = {"data": features_file} if config.world == "features" else {"test_fraction": 0.02}
    config = replace(config, **data, max_steps=1, eval_items=50, out=tmp_path)
    numbers = train(config).keys() - {"format_version", "version", "device", "precision"}
    sometimes = {"noiseless_train_accuracy", "noiseless_test_accuracy"}
    sometimes |= {"topsim_error", "topsim_items"}
    assert set(result_names(config, config.game())) == numbers | sometimes
    assert set(curve_names(config, config.game())) == RunFolder(tmp_path).metrics()[0].keys()


def test_a_curve_keeps_the_seeds_that_stopped_early(tmp_path):
    runs = Study(name="s", conditions={"a": {}}).plan(tmp_path, range(3), {})["a"]
    for run, curve in zip(runs, ([0.5, 1.0], [0.1, 0.3, 0.6], [0.2]), strict=True):
        run.folder.mkdir(parents=True)
        for epoch, value in enumerate(curve):
            RunFolder(run.folder).append_metrics({"epoch": epoch, "x": value})
        RunFolder(run.folder).write_result({"diverged": run.seed == 2})
    assert curves_of(runs, "x").mean(axis=1).tolist() == pytest.approx([0.3, 0.65, 0.8])


def test_changes_are_recorded_and_cannot_merge_conditions(tmp_path, capsys):
    command = ["study", "coordination", "--no-train", "--out", str(tmp_path)]
    assert main([*command, "--set", "group_size=2"]) == 1
    assert "group_size is what the conditions" in capsys.readouterr().err
    assert main(command) == main([*command, "--set", "max_steps=7"]) == 0
    [changed] = tmp_path.glob("coordination-small-??????.csv")
    assert "with max_steps=7" in pd.read_csv(changed)["settings"][0]
    assert "max_steps" not in (tmp_path / "coordination-small.md").read_text(encoding="utf-8")


def test_diverged_runs_are_failures_every_time(tmp_path, capsys):
    text = TOML.replace("impossible = { group_size = 3 }\ntogether = {}\n", "")
    (tmp_path / "a.toml").write_text(text.replace("n_values", "learning_rate = 1e37\nn_values"))
    for _ in range(2):
        with pytest.raises(SystemExit, match="it diverged"):
            main(["study", str(tmp_path / "a.toml"), "--out", str(tmp_path), "--workers", "1"])
    assert "done" not in capsys.readouterr().err


def test_a_workers_warning_reaches_the_user(tmp_path):
    options = {"n_values": 3, "hidden_size": 8, "batch_size": 32, "max_steps": 2}
    study = Study(name="a", options=options, conditions={"noisy": {"entropy_weight": 5}}, seeds=1)
    with pytest.warns(UserWarning, match="may never learn"):
        assert not run_study(study, out=tmp_path, workers=2).failures


def test_workers_keep_the_users_threads_and_end_with_the_study(tmp_path):
    endless = TOML.replace("150", "100_000\nepochs = 100_000")
    (tmp_path / "mine.toml").write_text(endless.replace("impossible = { group_size = 3 }", ""))
    command = [sys.executable, "-m", "emcomm_baselines.cli", "study", tmp_path / "mine.toml"]
    environment = os.environ | {"OMP_NUM_THREADS": "3"}
    with subprocess.Popen([*command, "--out", tmp_path, "--workers", "2"], env=environment) as one:
        while not list(tmp_path.glob("runs/*/*/metrics.jsonl")) and one.poll() is None:
            time.sleep(0.05)
        workers = psutil.Process(one.pid).children()
        threads = {worker.environ()["OMP_NUM_THREADS"] for worker in workers}
        one.terminate()
    assert threads == {"3"}
    with FileLock(next(tmp_path.glob("runs/*/*/metrics.jsonl")).with_name(".lock"), timeout=20):
        assert not list(tmp_path.glob("runs/*/*/result.json"))


@pytest.mark.parametrize(
    ("time", "minutes"),
    [(90, 90), ("04:00:00", 240), ("5:30", 6), ("1-12", 2160), ("1-00:30", 1470)],
)
def test_slurms_times_become_minutes(time, minutes):
    assert slurm_parameters({"time": time}, on_cuda=False)["time"] == minutes


def test_slurm_is_asked_for_a_gpu_once():
    assert slurm_parameters({}, on_cuda=True)["gpus_per_node"] == 1
    assert "gpus_per_node" not in slurm_parameters({"gres": "gpu:a100:1"}, on_cuda=True)


@pytest.mark.slurm
def test_a_refused_submission_is_a_plain_error(tmp_path, capsys):
    (tmp_path / "mine.toml").write_text(TOML)
    flags = ["--out", str(tmp_path), "--slurm", "partition=none"]
    assert main(["study", str(tmp_path / "mine.toml"), *flags]) == 1
    assert "Slurm refused the jobs" in capsys.readouterr().err


@pytest.mark.slurm
def test_a_job_at_its_time_limit_is_requeued_and_resumes(tmp_path):
    """The signal that Slurm sends before the limit is sent here, so as not to wait for it."""
    (tmp_path / "mine.toml").write_text(TOML)
    study = replace(Study.from_toml(tmp_path / "mine.toml"), conditions={"apart": {}})

    def signal_once():
        while not list(tmp_path.glob("runs/*/*/checkpoint.safetensors")):
            time.sleep(0.1)
        subprocess.run(["scancel", "--signal=USR2", "--name=emcomm"], check=True)

    threading.Thread(target=signal_once, daemon=True).start()
    result = run_study(study, out=tmp_path, slurm={"time": "00:05:00"})
    assert (result.table["n"].tolist(), result.failures) == ([2], {})
    assert "timed-out" in "".join(x.read_text() for x in tmp_path.glob("slurm/*_log.*"))
