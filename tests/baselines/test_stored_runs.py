"""Runs of earlier releases, and runs whose files have come to harm."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from emcomm_baselines import RunFolder, cross_play, preset, train
from emcomm_baselines.cli import main
from emcomm_envs import storage
from tests.baselines.cases import TINY

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")

STORED = Path(__file__).parents[1] / "stored"
EARLIER = {"advantage": "scaled", "appended_symbol": False}


@pytest.mark.parametrize(
    ("name", "changes", "folder"),
    [
        ("quick", {}, "attributes-f2cf682b"),
        ("grid", {}, "grid-d756a79f"),
        ("quick", {"estimator": "gumbel"}, "attributes-7bf35381"),
        ("attributes", EARLIER, "attributes-35150383"),
        ("attributes", EARLIER | {"listener_advantage": "scaled"}, "attributes-55119661"),
        ("features", EARLIER | {"class_fraction": "paper"}, "features-e7a5ec2f"),
    ],
)
def test_runs_are_filed_where_format_1_filed_them(name, changes, folder):
    assert preset(name, **changes).folder.parent.name == folder


def test_a_changed_default_never_takes_an_earlier_runs_folder():
    losses = [EARLIER, {}, EARLIER | {"advantage": "standardised"}, {"appended_symbol": False}]
    configs = [preset("attributes", **loss) for loss in losses]
    configs += [preset("features", class_fraction=x) for x in (None, "paper", 0.1)]
    assert len({config.folder for config in configs}) == len(configs)


def test_runs_in_format_1_keep_their_loss_and_their_world(tmp_path):
    assert EARLIER.items() <= vars(RunFolder(STORED / "population-1").config()).items()
    stored = json.loads((STORED / "run-1/config.json").read_text())
    stored |= {"n_attributes": None, "n_values": None}
    (tmp_path / "t.csv").write_text("game,mark\ngo,None\ngo,x\nchess,None\nchess,x\n")
    (tmp_path / "config.json").write_text(
        json.dumps(stored | {"world": "table", "data": str(tmp_path / "t.csv")})
    )
    assert RunFolder(tmp_path).config().game().world.split("all").size == 4
    (tmp_path / "config.json").write_text(json.dumps(stored | {"world": "features"}))
    assert RunFolder(tmp_path).config().class_fraction == "paper"


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    config = replace(TINY, max_steps=40, eval_every=5, out=tmp_path_factory.mktemp("a") / "run")
    train(config)
    return config


@pytest.mark.parametrize("kept", [None, 0, 3])
def test_a_lost_log_does_not_change_curve_area(teacher, tmp_path, kept):
    config = replace(teacher, teacher=str(teacher.out), out=tmp_path)
    whole, run = train(config), RunFolder(tmp_path)
    lines = run.metrics_file.read_text().splitlines(True)
    run.result_file.unlink()
    run.metrics_file.unlink()
    if kept is not None:
        run.metrics_file.write_text("".join(lines[:kept]) + lines[kept][:20])
    with pytest.warns(UserWarning, match="metrics.jsonl has lost rows"):
        assert train(config)["curve_area"] == whole["curve_area"]


@pytest.mark.parametrize("file", ["config.json", "metrics.jsonl", "checkpoint.safetensors"])
def test_a_damaged_file_is_named(teacher, tmp_path, file):
    run = shutil.copytree(teacher.out, tmp_path / "run")
    (run / "result.json").unlink()
    (run / file).write_bytes(b"\xff\x00{\n")
    with pytest.raises(ValueError, match=f"{file} is damaged"):
        train(replace(teacher, out=run))


def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    storage.write_atomically(tmp_path / "a.json", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*/a\.json'"):
        storage.write_atomically(tmp_path / "a.json", "new")
    assert [(x.name, x.read_text()) for x in tmp_path.iterdir()] == [("a.json", "old")]


def test_cross_play_knows_a_teachers_pupils_and_a_run_under_two_names(teacher, tmp_path):
    for name, source in (("a", teacher.out), ("b", teacher.out / "language.csv")):
        train(replace(teacher, teacher=str(source), out=tmp_path / name))
    shutil.copytree(teacher.out, tmp_path / "copy")
    runs = [teacher.out, tmp_path / "a", tmp_path / "b", tmp_path / "copy", teacher.out / "../run"]
    assert cross_play(runs, "train")["trained_together"].tolist() == [True] * 6


def test_a_zipfian_run_is_scored_by_its_frequencies_in_both_formats(tmp_path, capsys):
    config = replace(TINY, zipf=1.5, eos=True, max_steps=5, out=tmp_path)
    train(config)
    file, beside = tmp_path / "language.csv", tmp_path / "language.csv.meta.json"
    rows = [line.split(",") for line in file.read_text().splitlines()]
    weights = config.game().on_split("all").split.weights
    expected = sum(len(r[2].split()) * w for r, w in zip(rows[1:], weights, strict=True))
    for _ in range(2):
        assert main(["score", str(tmp_path), "--json"]) == 0
        scores = json.loads(capsys.readouterr().out)
        assert scores["mean_length"] == pytest.approx(expected / weights.sum())
        assert "frequencies" in scores["notes"][-1]
        file.write_text("".join(",".join(row[:3]) + "\n" for row in rows))
        details = json.loads(beside.read_text()).items()
        older = {k: v for k, v in details if k not in ("frequency", "circular")}
        beside.write_text(json.dumps(older | {"format_version": 1}))


def test_a_project_in_format_1_is_found_again_after_moving(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "project-1", tmp_path / "project"))
    for file in Path().rglob("*"):  # git keeps no times
        os.utime(file, (1, 1))
    small = {"hidden_size": 8, "batch_size": 16, "max_steps": 6, "eval_every": 2}
    teacher = preset("quick", n_values=3, **small)
    features = preset("features", data="f.npz", n_candidates=3, item_embedding=4, **small)
    features = replace(features, class_fraction="paper", **EARLIER)
    table = preset("table", data="t.csv", advantage="scaled", **small)
    for config in (teacher, replace(teacher, teacher=teacher.folder), features, table):
        assert train(config, callbacks=[lambda *_: pytest.fail("it trained")])["steps"] == 6
        assert main(["score", str(config.folder)]) == 0
    steps = []
    train(replace(table, max_steps=8), lambda step, *_: steps.append(step))
    assert steps == [7, 8]
    os.utime("f.npz")
    assert not replace(features).folder.exists()
