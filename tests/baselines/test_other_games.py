import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import emcomm_envs
from emcomm_baselines import RunFolder, load_listeners, load_speaker, preset, train
from emcomm_baselines.cli import main
from tests.baselines.cases import TINY


def test_features_runs_end_with_their_best_weights_and_resume_to_them(
    features_file, tmp_path, capsys
):
    sizes = {"hidden_size": 32, "item_embedding": 16, "batch_size": 64, "message_length": 3}
    config = preset("features", data=features_file, class_fraction=0.5, n_candidates=10, **sizes)
    config = replace(
        config,
        learning_rate=0.02,
        max_steps=200,
        eval_every=10,
        device="cpu",
        checkpoint_seconds=0.2,
    )
    result = train(replace(config, out=tmp_path / "whole"))
    curve = {
        row["step"]: row["validation_accuracy"] for row in RunFolder(tmp_path / "whole").metrics()
    }
    assert result["best_step"] == max(curve, key=curve.get)
    assert result["validation_accuracy"] == max(curve.values())
    assert result["test_accuracy"] > 0.2
    assert 0 < result["scramble_resistance"] < 1

    env, run = emcomm_envs.parallel_env(**config.env_options), tmp_path / "whole"
    played = emcomm_envs.evaluate(env, load_speaker(run), load_listeners(run))
    assert played.accuracy == pytest.approx(result["test_accuracy"], abs=0.004)
    assert main(["score", str(run), "--json"]) == 0
    features = np.load(features_file)["features"][played.corpus.meanings[:, 0]]
    by_cosine = emcomm_envs.metrics.topsim(features, played.corpus.messages, "cosine")
    assert (
        json.loads(capsys.readouterr().out)["topsim"]
        == result["topsim"]
        == pytest.approx(by_cosine, abs=1e-4)
    )

    def interrupt(step, *_):
        if step == 199:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(replace(config, out=tmp_path / "broken"), interrupt)
    assert train(replace(config, out=tmp_path / "broken")) | {"seconds": 0} == result | {
        "seconds": 0
    }


def test_evaluating_with_shared_candidates_agrees_with_the_env(features_file, tmp_path):
    sizes = {"hidden_size": 32, "item_embedding": 16, "batch_size": 128, "message_length": 3}
    config = preset("features", data=features_file, class_fraction=0.5, n_candidates=101, **sizes)
    config = replace(config, validation_fraction=0, n_listeners=2, learning_rate=0.01, device="cpu")
    result = train(replace(config, max_steps=300, out=tmp_path))
    env = emcomm_envs.parallel_env(**config.env_options)
    played = emcomm_envs.evaluate(env, load_speaker(tmp_path), load_listeners(tmp_path), "train")
    assert played.accuracy > 5 * played.no_channel_accuracy
    assert played.accuracy == pytest.approx(result["train_accuracy"], abs=0.05)


@pytest.mark.parametrize("estimator", ["reinforce", "gumbel"])
def test_new_listeners_learn_the_same_from_a_speaker_as_from_its_corpus(tmp_path, estimator):
    config = replace(TINY, eos=True, max_steps=60, eval_every=5)
    train(replace(config, out=tmp_path / "teacher"))
    pupil = replace(
        config,
        estimator=estimator,
        n_listeners=1,
        group_size=1,
        interests=[[1]],
        hidden_size=8,
    )
    sources = {"run": tmp_path / "teacher", "corpus": tmp_path / "teacher/language.csv"}
    first, second = (
        train(replace(pupil, teacher=x, out=tmp_path / name)) for name, x in sources.items()
    )
    assert first | {"seconds": 0} == second | {"seconds": 0}
    curve = [row["train_accuracy"] for row in RunFolder(tmp_path / "run").metrics()]
    assert first["curve_area"] == pytest.approx(np.mean(curve))
    assert first["train_accuracy"] > first["no_channel_accuracy"] or curve[-1] > curve[0]
    assert (tmp_path / "run/language.csv").read_text() == sources["corpus"].read_text()
    with pytest.raises(ValueError, match="only listeners"):
        load_speaker(tmp_path / "run")
    for change, cause in (
        ({"n_values": 4}, "n_values=3|no message for"),
        ({"message_length": 1}, "message_length"),
    ):
        for source in sources.values():
            with pytest.raises(ValueError, match=cause):
                train(replace(pupil, teacher=source, out=tmp_path / "refused", **change))


def test_embed_labels_by_subfolder_and_names_what_it_cannot_read(tmp_path, capsys):
    torch.manual_seed(0)
    design = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
    transformers.ResNetModel(design).save_pretrained(tmp_path / "model")
    processor = {"image_processor_type": "ConvNextImageProcessor", "size": {"shortest_edge": 32}}
    (tmp_path / "model/preprocessor_config.json").write_text(json.dumps(processor))
    for name, mode, colour in (
        ("cat/a.png", "LA", (9, 200)),
        ("cat/b.JPG", "RGB", "red"),
        ("dog/c.png", "P", 0),
    ):
        (tmp_path / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new(mode, (30, 50), colour).save(tmp_path / "pets" / name)
    (tmp_path / "pets/dog/broken.png").write_text("not a picture")
    flags = ["embed", str(tmp_path / "pets"), "--model", str(tmp_path / "model")]
    assert main(flags) == 0
    assert "left out dog/broken.png" in capsys.readouterr().err
    with np.load(tmp_path / "pets.npz") as saved:
        assert saved["labels"].tolist() == ["cat", "cat", "dog"]
        assert len(np.unique(saved["features"], axis=0)) == 3
    assert main(flags) == 1
    assert "exists" in capsys.readouterr().err
