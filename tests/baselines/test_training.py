import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import emcomm_envs
from emcomm_baselines import (
    DivergedError,
    RunFolder,
    load_listener,
    load_listeners,
    load_speaker,
    load_speakers,
    preset,
    train,
    train_seeds,
)
from emcomm_baselines.agents.speaker import RecurrentSpeaker
from emcomm_baselines.checkpoints import Checkpoint
from emcomm_baselines.cli import main
from emcomm_baselines.training import run as run_module
from emcomm_baselines.training.schedule import Schedule
from tests.baselines.cases import CASES, TINY
from tests.helpers import without_torch

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")


def outcome(path):
    """Everything that a run leaves, except its timings."""
    folder = RunFolder(path)
    rows = [row | {"seconds": 0} for row in (*folder.metrics(), folder.result())]
    tensors = Checkpoint.load(folder.checkpoint_file).tensors
    return (
        rows,
        folder.language_file.read_text(),
        {k: t.numpy().tobytes() for k, t in tensors.items()},
    )


@pytest.mark.parametrize("task", ["reconstruct", "discriminate"])
@pytest.mark.parametrize("estimator", ["reinforce", "gumbel"])
def test_each_estimator_solves_a_tiny_game(tmp_path, estimator, task):
    config = replace(TINY, estimator=estimator, task=task, test_fraction=0, stop_accuracy=0.75)
    result = train(replace(config, out=tmp_path))
    assert result["converged"]
    assert result["steps"] < 600
    assert result["train_accuracy"] >= 0.75


@pytest.mark.parametrize("case", ["groups", "eos", "edge", "posattr", "image"])
def test_saved_agents_play_at_the_reported_accuracy(tmp_path, capsys, case):
    config = replace(CASES[case], max_steps=20, eval_items=100, out=tmp_path / "run")
    config = replace(config, test_fraction=0.02) if config.world == "grid" else config
    result = train(config)
    alone = shutil.move(RunFolder(config.out).checkpoint_file, tmp_path)
    env = emcomm_envs.parallel_env(**config.env_options)
    played = emcomm_envs.evaluate(env, load_speaker(alone), load_listeners(alone))
    # One observation at a time, so nothing can have come through a batch's statistics.
    assert played.full_interest_accuracy == pytest.approx(result["test_accuracy"], abs=0.004)
    assert played.success == pytest.approx(result["test_success"], abs=0.004)
    saved = emcomm_envs.Corpus.load(RunFolder(config.out).language_file)
    language = dict(zip(map(tuple, saved.meanings), saved.messages, strict=True))
    pairs = zip(map(tuple, played.corpus.meanings), played.corpus.messages, strict=True)
    assert np.mean([language[item] == message for item, message in pairs]) > 0.99

    assert main(["score", str(config.out / "language.csv"), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert {"topsim", "posdis", "bosdis"} <= scores.keys() & result.keys()
    assert all(
        scores[name] == pytest.approx(result[name], abs=1e-12)
        for name in scores.keys() & result.keys() - {"format_version"}
    )


def test_policies_take_batches_and_refuse_another_games_observations(tmp_path):
    train(replace(TINY, max_steps=2, out=tmp_path))
    env, speaker = emcomm_envs.parallel_env(**TINY.env_options), load_speaker(tmp_path)
    seen = np.stack([env.reset()[0]["speaker_0"] for _ in range(4)])
    assert speaker(seen).tolist() == [speaker(one).tolist() for one in seen]
    with pytest.raises(ValueError, match="its own role"):
        load_listener(tmp_path, 1)(seen[0])


@pytest.mark.parametrize("estimator", ["reinforce", "gumbel"])
def test_a_crash_around_any_write_resumes_to_the_same_result(tmp_path, monkeypatch, estimator):
    config = replace(TINY, estimator=estimator, resets="staggered", reset_every=2, max_steps=4)
    config = replace(config, eval_every=2, checkpoint_seconds=0)
    train(replace(config, out=tmp_path / "whole"))
    countdown = [0]

    def crashing(method):
        def wrapped(*arguments):
            for moment in ("before", "after"):
                countdown[0] -= 1
                if countdown[0] == 0:
                    raise KeyboardInterrupt
                if moment == "before":
                    method(*arguments)

        return wrapped

    for name in ("log", "save", "finish"):
        monkeypatch.setattr(run_module.Run, name, crashing(getattr(run_module.Run, name)))
    for moment in range(1, 15):
        countdown[0], broken = moment, replace(config, out=tmp_path / str(moment))
        with pytest.raises(KeyboardInterrupt):
            train(broken)
        with RunFolder(broken.out).metrics_file.open("a") as log:
            log.write('{"step": 9, "cut sho')
        train(broken)
        assert outcome(broken.out) == outcome(tmp_path / "whole"), moment


def test_a_killed_command_resumes_to_the_same_result(tmp_path):
    command = [sys.executable, "-m", "emcomm_baselines.cli", "train", "quick", "--device", "cpu"]
    command += (
        "--n-values 3 --hidden-size 16 --batch-size 64 --max-steps 300 --eval-every 20".split()
    )
    command += ["--checkpoint-seconds", "0.02", "--out"]
    with subprocess.Popen([*command, tmp_path / "broken"]) as process:
        while not (tmp_path / "broken/checkpoint.safetensors").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert RunFolder(tmp_path / "broken").result() is None
    for name in ("broken", "whole"):
        subprocess.run([*command, tmp_path / name], check=True, capture_output=True)
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")
    board = EventAccumulator(str(tmp_path / "broken/tensorboard")).Reload()
    assert board.Scalars("train_accuracy")[-1].step == 300


def test_a_folder_with_anything_else_is_never_touched(tmp_path):
    config = replace(TINY, max_steps=2, out=tmp_path / "run")
    first, before = train(config), outcome(config.out)
    assert train(replace(config, checkpoint_seconds=5)) == first
    with pytest.raises(FileExistsError, match="hidden_size=32, not 16"):
        train(replace(config, hidden_size=16))
    with pytest.raises(FileExistsError, match="holds no run"):
        train(replace(config, out=tmp_path))
    with FileLock(config.out / ".lock"), pytest.raises(BlockingIOError, match="another process"):
        train(config)
    assert outcome(config.out) == before


def test_a_diverged_run_stops_and_says_so(tmp_path):
    config = replace(TINY, learning_rate=1e37, out=tmp_path)
    for _ in range(2):
        with pytest.raises(DivergedError, match="diverged by step 20"):
            train(config)
    assert RunFolder(tmp_path).result()["topsim"] is None


def test_batched_seeds_stop_apart_and_keep_their_own_folders(tmp_path):
    results = train_seeds(replace(TINY, eval_every=5, stop_accuracy=0.7, out=tmp_path), [3, 4, 5])
    assert len({result["steps"] for result in results}) > 1
    for result in results:
        folder = RunFolder(tmp_path / f"seed-{result['seed']}")
        reached = [row["train_accuracy"] >= 0.7 for row in folder.metrics()]
        assert reached == [False] * (result["steps"] // 5 - 1) + [True]
        assert train(folder.config()) == result


def test_the_papers_reset_schedules():
    def epochs(resets):
        config = preset("attributes", n_listeners=2, resets=resets)
        schedule = Schedule(config, config.game())
        assert (schedule.last_step, schedule.stop_accuracy) == (12_000, None)
        return {step / 2: who for step in range(900) if (who := schedule.resets_after(step))}

    assert epochs("simultaneous") == {200: [0, 1], 400: [0, 1]}
    assert epochs("staggered") == {100: [0], 200: [1], 300: [0], 400: [1]}


def test_generalisation_is_null_without_a_full_interest_listener(tmp_path, capsys):
    flags = "--interests [[0],[1,2]] --n-values 3 --max-steps 2 --eos --device cpu --out".split()
    assert main(["train", "quick", *flags, str(tmp_path)]) == 0
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["test_accuracy"] is None
    assert 0 <= result["test_partial_accuracy"] <= 1
    out, err = capsys.readouterr()
    assert [word in out for word in ("TopSim", "partial interests", "held-out", "n/a")] == [
        1,
        1,
        0,
        0,
    ]
    assert all(word in err for word in ("on cpu", f"Saving in {tmp_path}", "1/2 loss"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("quik", "did you mean 'quick'"),
        ("quick --group-size 3", "more than n_listeners"),
        ("quick --straight-through", "unless estimator='gumbel'"),
        ("quick --length-cost 0.1", "unless eos=True"),
        ("quick --learning-rate nan", "finite"),
        ("quick --device tpu", "device"),
        ("grid --n-values 4", "n_values has no effect unless world='attributes'"),
    ],
)
def test_bad_flags_name_their_cause_and_leave_no_folder(tmp_path, capsys, flags, cause):
    with pytest.raises(SystemExit) as ended:
        sys.exit(main(["train", *flags.split(), "--out", str(tmp_path / "run")]))
    assert ended.value.code
    assert cause in "".join(capsys.readouterr())
    assert not (tmp_path / "run").exists()


def test_without_the_extra_train_says_what_to_install():
    ended = without_torch("train", "quick")
    assert "emcomm-envs[baselines]" in ended.stderr


@pytest.mark.parametrize("name", ["run-1", "population-1"])
def test_a_run_in_format_1_still_opens_and_resumes(tmp_path, name):
    run = RunFolder(shutil.copytree(Path(__file__).parents[1] / "stored" / name, tmp_path / "run"))
    result, config = run.result(), run.config()
    env = emcomm_envs.parallel_env(**config.env_options)
    played = emcomm_envs.evaluate(env, load_speakers(run.path), load_listeners(run.path), "all")
    for speaker, corpus in enumerate(played.corpora):
        assert corpus.messages == emcomm_envs.Corpus.load(run.language_file_of(speaker)).messages
    run.result_file.unlink()
    resumed = train(config) | {"seconds": result["seconds"]}
    assert {name: resumed[name] for name in result} == pytest.approx(result)

    run.config_file.write_text('{"format_version": 99}')
    with pytest.raises(ValueError, match="upgrade"):
        run.config()
    torch.save({"weights": 1}, run.checkpoint_file)
    with pytest.raises(ValueError, match="not a checkpoint"):
        load_speaker(run.path)


def test_each_accuracy_has_the_chance_of_its_own_listeners(tmp_path):
    result = train(replace(CASES["groups"], max_steps=1, out=tmp_path))
    assert result["no_channel_accuracy"] == pytest.approx(0.001)
    assert 0.1 < result["partial_no_channel_accuracy"] < 0.125
    assert result["train_no_channel_accuracy"] == pytest.approx(0.082, abs=0.002)


def test_evaluation_takes_fewer_rounds_at_once_for_a_large_vocabulary(tmp_path, monkeypatch):
    sizes, forward = [], RecurrentSpeaker.forward

    def measured(*arguments):
        messages, logits = forward(*arguments)
        sizes.append(logits.numel())
        return messages, logits

    monkeypatch.setattr(RecurrentSpeaker, "forward", measured)
    train(replace(CASES["paper"], n_values=5, vocab_size=10_000, max_steps=1, out=tmp_path))
    assert max(sizes) <= 2**22


@pytest.mark.parametrize("command", ["train attributes", "score", "study"])
def test_help_prints_in_a_windows_code_page(command):
    command = [sys.executable, "-m", "emcomm_baselines.cli", *command.split(), "--help"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"usage" in subprocess.run(command, env=environment, capture_output=True).stdout
