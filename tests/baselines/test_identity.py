"""A run is what it computes: it can move and go on, and changed data or code makes another."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy import stats
from torch import nn

from emcomm_baselines import RunFolder, cross_play, load_speaker, preset, train, train_seeds
from emcomm_baselines.checkpoints import Checkpoint
from emcomm_baselines.cli import main
from emcomm_baselines.fingerprints import code_fingerprint
from emcomm_baselines.studies import Study, run_study
from emcomm_baselines.studies.statistics import adjusted
from emcomm_envs import contents
from tests.baselines.cases import SMALL, TINY

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")

SHORT = replace(TINY, stop_accuracy=None, eval_every=4, max_steps=6)
FEATURES = SMALL | {"n_candidates": 3, "item_embedding": 4, "eval_every": 4, "max_steps": 6}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def trained(config):
    """The steps that were evaluated, which are none for a run that is found."""
    steps = []
    train(config, callbacks=[lambda _, row: steps.append(row["step"])])
    return steps


def tensors(folder):
    return Checkpoint.load(RunFolder(folder).checkpoint_file).tensors


def make(dropout):
    class Dropping(nn.Module):
        def __init__(self, sizes):
            super().__init__()
            self.embed = nn.Linear(sizes.vocab_size, sizes.hidden_size)

        def forward(self, message):
            return nn.functional.dropout(self.embed(message), dropout, self.training)

    return Dropping


def test_a_fingerprint_covers_closures_globals_and_helpers_but_not_comments():
    source = (
        "import numpy as np\nRATE = 1\nTABLE = np.arange(3)\nKINDS = {'a', 'b', 'c'}\n"
        "def helper(x):\n    return x * RATE + TABLE[0] + len(KINDS)\n"
        "class Part:\n    size = 2\n    def run(self, x, k=4):\n"
        "        return [helper(y) for y in x]\n"
    )

    def of(text):
        exec(text, names := {"__name__": "mine"})
        return code_fingerprint(names["Part"])

    edits = [
        ("= 1", "= 2"),
        ("(3)", "(4)"),
        ("'c'", "'d'"),
        ("x *", "x /"),
        ("= 2", "= 3"),
        ("=4", "=5"),
    ]
    assert len({of(source), *(of(source.replace(*edit)) for edit in edits)}) == 1 + len(edits)
    assert of("# note\n" + source.replace("k=4):\n", "k=4):\n        'Docs.'\n")) == of(source)
    assert code_fingerprint(make(0)) == code_fingerprint(make(0)) != code_fingerprint(make(0.9))
    program = f"from emcomm_baselines.fingerprints import *\n{source}print(code_fingerprint(Part))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == of(source)


@pytest.mark.parametrize("name", ["Part", "factory"])
def test_a_fingerprint_ignores_where_a_class_stands_and_whether_its_annotations_were_read(name):
    source = (
        "class Part:\n    'Docs.'\n    size: int = 2\n"
        "def factory():\n    class Inner:\n        'Docs.'\n        size: int = 2\n"
        "    return Inner\n"
    )

    def of(text, read=False):
        exec(text, names := {"__name__": "mine"})
        if read:
            assert names["Part"].__annotations__ == {"size": int}
        return code_fingerprint(names[name])

    assert of(source) == of("# note\n" + source.replace("Docs", "Other")) == of(source, read=True)
    assert of(source) != of(source.replace("2", "3"))


def test_a_study_tells_apart_classes_from_one_factory():
    conditions = {str(x): {"listener_network": make(x)} for x in (0, 0.9)}
    runs = run_study(
        Study(name="s", options=SHORT.given, conditions=conditions, seeds=2), workers=1
    ).runs
    assert runs["folder"].nunique() == 4


def test_replaced_data_never_returns_an_old_result(features_file, table_file):
    shutil.copytree(table_file.parent, "table")
    arrays = dict(np.load(features_file))
    np.save("f.npy", arrays["features"])
    np.save("labels.npy", arrays["labels"])
    train(replace(SHORT, out="teacher"))
    features = preset("features", **FEATURES, data="f.npy", labels="labels.npy")

    def retrain_the_teacher():
        shutil.rmtree("teacher")
        train(replace(SHORT, out="teacher", seed=1))

    cases = [
        (features, lambda: np.save("f.npy", arrays["features"][::-1])),
        (features, lambda: np.save("labels.npy", arrays["labels"][::-1])),
        (
            preset("table", data="table/bars.csv", images="picture", max_steps=2),
            lambda: Image.new("RGB", (40, 40), "pink").save("table/7.png"),
        ),
        (replace(SHORT, teacher="teacher"), retrain_the_teacher),
    ]
    for i, (config, change) in enumerate(cases):
        train(config)
        train(replace(config, out=f"own-{i}"))
        assert not trained(config)
        change()
        assert trained(config)
        with pytest.raises(FileExistsError, match=r"the contents of \w+ differ"):
            train(replace(config, out=f"own-{i}"))
    assert main(["score", "own-0"]) == 1


def test_a_large_file_is_read_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(contents, "_LARGE", 4)
    monkeypatch.setattr(contents, "_SETTLED_NS", -(10**9))
    (file := Path("big")).write_bytes(b"12345")
    first = contents.digest_of([file])
    contents._known.clear()
    with monkeypatch.context() as patch:
        patch.delattr(contents.hashlib, "file_digest")
        assert contents.digest_of([file]) == first
    file.write_bytes(b"12346")
    os.utime(file, (1, 1))
    assert contents.digest_of([file]) != first


def test_a_project_can_move(features_file, table_file, tmp_path):
    shutil.copy(features_file, "f.npz")
    shutil.copytree(table_file.parent, "table")
    study = Study(
        name="s", options=SHORT.given, conditions={"a": {}, "b": {"taught_by": "a"}}, seeds=1
    )

    def configs():
        table = preset("table", data="table/bars.csv", images="picture", max_steps=2)
        return preset("features", **FEATURES, data="f.npz"), table

    assert all(map(trained, configs()))
    before = run_study(study, workers=1).table
    os.chdir(shutil.move(tmp_path / "project", tmp_path / "moved"))
    assert not any(map(trained, configs()))
    for config in configs():
        assert main(["report", str(config.folder)]) == 0
        assert len(cross_play([config.folder])) == 1
    pd.testing.assert_frame_equal(run_study(study, train=False).table, before)


@pytest.mark.parametrize("case", ["plain", "resets", "validation"])
@pytest.mark.parametrize("out", [None, "run"])
def test_a_finished_run_goes_on_to_the_result_of_one_long_run(case, out, features_file):
    config = {
        "plain": SHORT,
        "resets": replace(SHORT, resets="simultaneous", reset_every=3),
        "validation": preset("features", **FEATURES, data=features_file, learning_rate=0.05),
    }[case]
    short, long = (replace(config, max_steps=steps, out=out) for steps in (6, 13))
    first = train(short)
    assert trained(long) == [8, 12, 13]
    whole = train(replace(long, out="whole"))
    assert train(long) | {"seconds": 0} == whole | {"seconds": 0}
    torch.testing.assert_close(tensors(long.folder), tensors("whole"), rtol=0, atol=0)
    rows = ([x | {"seconds": 0} for x in RunFolder(f).metrics()] for f in (long.folder, "whole"))
    assert next(rows) == next(rows)
    if out is None:
        assert train(short) == first
    else:
        assert RunFolder(out).kept()[6].result() == first
        with pytest.raises(FileExistsError, match="past this run's 6"):
            train(short)


def test_start_from_begins_with_another_runs_agents():
    train(replace(SHORT, out="old"))
    frozen = replace(SHORT, start_from="old", seed=3, out="new", learning_rates={"speakers": 0})
    train(frozen)
    assert RunFolder("new").language().messages == RunFolder("old").language().messages
    for change, cause in (({"split_seed": 1}, "this run tests on"), ({"hidden_size": 9}, "sizes")):
        with pytest.raises(ValueError, match=cause):
            train(replace(frozen, **change, out="refused"))
    assert not Path("refused").exists()


def test_kept_steps_are_shorter_runs_and_the_report_compares_them():
    train(replace(SHORT, keep_every=3, max_steps=7, out="run"))
    train(replace(SHORT, max_steps=3, out="short"))
    kept = RunFolder("run").kept()
    assert list(kept) == [3, 6]
    assert kept[3].language().messages == RunFolder("short").language().messages
    assert load_speaker(kept[3].path)(np.zeros(7)).shape == (3,)
    assert main(["report", "run"]) == 0
    assert "same as at the end" in Path("run/report.html").read_text(encoding="utf-8")


def test_callbacks_get_each_seeds_row_once():
    told, rows = [], []
    config = replace(SHORT, out="runs")
    train_seeds(config, [3, 4], lambda *x: rows.append(x[2]), [lambda *x: told.append(x)])
    assert [(seed, row["step"]) for seed, row in told] == [(3, 4), (4, 4), (3, 6), (4, 6)]
    assert told[1][1]["loss"] == RunFolder("runs/seed-4").metrics()[0]["loss"]
    assert [row.get("step") for row in rows] == [None, None, None, 4, None, 6]


def test_a_result_that_a_fix_has_changed_is_worked_out_again():
    config = replace(SHORT, interests="mixed", n_listeners=None, group_size=1, out="run")
    right, file = train(config), Path("run/result.json")
    old = {k: v for k, v in right.items() if k not in ("version", "train_no_channel_accuracy")}
    file.write_text(json.dumps(old | {"no_channel_accuracy": 0.091}))
    with pytest.warns(UserWarning, match="scoring run again"):
        assert train(config) == right


def test_a_study_measures_any_score_or_function_and_lists_its_runs(capsys):
    def last_loss(run):
        return run.metrics()[-1]["loss"]

    measures = ["train_accuracy", "message_entropy", "mutual_information/attribute_0", last_loss]
    conditions = {"a": {}, "b": {"vocab_size": 3}, "c": {"max_steps": 3}}
    study = Study(
        name="s",
        options=SHORT.given,
        conditions=conditions,
        measures=measures,
        seeds=2,
        adjust="holm",
    )
    result = run_study(study, workers=1)
    runs = pd.read_csv("studies/s-small-runs.csv")
    assert runs["steps"].tolist() == [6, 6, 6, 6, 3, 3]
    capsys.readouterr()
    main(["score", f"studies/{runs['folder'][0]}", "--json"])
    scores = json.loads(capsys.readouterr().out)
    assert [runs[x][0] for x in measures[1:3]] == pytest.approx([scores[x] for x in measures[1:3]])
    accuracy = result.table[result.table["measure"] == "train_accuracy"]
    assert 0 <= accuracy["low"].min() <= accuracy["high"].max() <= 1
    assert (result.table["p_adjusted"].dropna() >= result.table["p"].dropna()).all()
    assert Path("studies/s-small.pdf").read_bytes().startswith(b"%PDF")


def test_p_is_adjusted_for_the_comparisons_that_were_made():
    p = np.array([0.04, np.nan, 0.01, 0.03])
    np.testing.assert_allclose(adjusted(p, "holm"), [0.06, np.nan, 0.03, 0.06])
    np.testing.assert_allclose(adjusted(p, "bonferroni"), 3 * p)
    np.testing.assert_allclose(
        adjusted(p, "fdr")[[0, 2, 3]], stats.false_discovery_control(p[[0, 2, 3]])
    )


def test_a_result_whose_checkpoint_was_deleted_is_not_lost():
    first = train(replace(SHORT, out="run"))
    Path("run/checkpoint.safetensors").unlink()
    assert trained(replace(SHORT, max_steps=8, out="run")) == [4, 8]
    assert RunFolder("run").kept()[6].result() == first
