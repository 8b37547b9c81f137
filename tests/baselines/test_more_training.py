"""The baselines on dialogue, concepts, shared roles, generations and pictures; and PPO."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import emcomm_envs
from emcomm_baselines import (
    RunFolder,
    load_agents,
    load_listeners,
    load_speakers,
    preset,
    train,
    train_seeds,
)
from emcomm_baselines.cli import main
from emcomm_baselines.training.learner import Learner
from tests.baselines.cases import GRID, LEARNERS, MLP, SMALL, TINY
from tests.baselines.resuming import broken_and_whole
from tests.oracle import batch_at

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")


@pytest.mark.parametrize("name", LEARNERS)
def test_agents_learn_in_batches_and_play_in_the_env_as_reported(name, tmp_path):
    config = replace(LEARNERS[name], max_steps=230, out=tmp_path, device="cpu")
    results = train_seeds(config, [0, 1])
    assert max(x["train_accuracy"] - x["train_no_channel_accuracy"] for x in results) > 0.25
    run, env = tmp_path / "seed-1", emcomm_envs.parallel_env(**config.env_options)
    agents = [load_agents(run)] if config.n_agents else [load_speakers(run), load_listeners(run)]
    played = emcomm_envs.evaluate(env, *agents, split="train")
    assert played.accuracy == pytest.approx(results[1]["train_accuracy"], abs=0.005)
    assert played.of_the_task == pytest.approx({x: results[1][x] for x in played.of_the_task})
    if name in ("dialogue", "concepts"):
        assert main(["report", str(run)]) == 0
        assert "Some rounds" in (run / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", LEARNERS)
def test_a_seed_is_untouched_by_its_companion_and_resumes_exactly(name, tmp_path):
    config = replace(LEARNERS[name], max_steps=9, device="cpu")
    config = replace(config, reset_every=4, frozen_steps=2) if name == "generations" else config
    torch.testing.assert_close(*broken_and_whole(config, tmp_path, 5), rtol=0, atol=0)
    states = []
    for seeds in ([5, 6], [5, 7]):
        learner = Learner(config, config.game(), seeds)
        learner.step()
        if name == "generations":
            learner.replace_speakers()
        states.append(learner.state(0))
    torch.testing.assert_close(*states, rtol=0, atol=0)


@pytest.mark.parametrize("name", [name for name in LEARNERS if name != "generations"])
def test_a_step_needs_nothing_from_the_host(name):
    config = LEARNERS[name]
    learner = Learner(config, config.game(), [0, 1])
    team, estimator = learner.team.to("meta"), learner.estimator.to("meta")
    batch = learner.dealer(*(torch.tensor(x, device="meta") for x in ([0, 1], 0)))
    assert estimator(team, batch)["loss"].device.type == "meta"


def test_an_agent_has_one_network_and_learns_only_from_its_own_rounds():
    config = preset("grid", **GRID | {"batch_size": 2}, n_agents=6)
    learner = Learner(config, config.game(), [0])
    team, batch = learner.team, batch_at(learner, 0)
    assert team.listeners.gru is team.speaker.gru
    assert team.listeners.encoder is team.speaker.encoder.encoder
    learner.estimator(team, batch)["loss"].sum().backward()
    learned = team.speaker.gru.hidden_weight.grad.flatten(1).any(1).nonzero()[:, 0]
    assert learned.tolist() == batch.deal.cast.unique().tolist()


def test_ppos_first_pass_is_the_policy_gradient_and_later_ones_replay_it():
    config = LEARNERS["ppo"]
    learner = Learner(config, config.game(), [0])
    team, ppo, batch = learner.team, learner.estimator, batch_at(learner, 0)
    first = ppo.play(team, batch)
    assert not ppo.divergence(first).any()
    learner._update(batch, 0.1)
    second = ppo.play(team, batch)
    assert torch.equal(first.messages, second.messages)
    assert torch.equal(first.answers, second.answers)
    assert not torch.equal(first.log_probs, second.log_probs)
    assert ppo.divergence(second).min() > 0


def test_a_newcomer_takes_over_the_language_by_imitation(tmp_path):
    options = {"reset_every": 150, "max_steps": 151, "frozen_steps": 5, "keep_every": 150}
    options["entropy_weight"] = 0.05  # or its samples would say little about its likeliest message
    kept = []
    for steps in (0, 150):
        sizes = {"imitation_steps": steps, "imitation_batch": 16 if steps else 1}
        train(replace(LEARNERS["generations"], **options, **sizes, out=tmp_path / str(steps)))
        run = RunFolder(tmp_path / str(steps))
        pairs = zip(run.language().messages, run.kept()[150].language().messages, strict=True)
        kept.append(np.mean([new == old for new, old in pairs]))
    assert kept[0] < 0.3 < 0.6 < kept[1]


def test_first_agents_learn_a_corpus_but_none_of_its_test_items(tmp_path):
    items = TINY.game().world.split("all").items.host
    test = TINY.game().on_split("test").split.items.host[0]
    languages = []
    for name, unseen in (("a", "0 0 0"), ("b", "5 5 5")):
        messages = [unseen if (x == test).all() else f"{x[0]} {x[1]} 4" for x in items]
        table = pd.DataFrame(items, columns=["attribute_0", "attribute_1"]).assign(message=messages)
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        options = {"imitation_steps": 80, "imitation_batch": 16, "max_steps": 1}
        config = replace(TINY, **options, imitate=tmp_path / f"{name}.csv", out=tmp_path / name)
        assert train(config)["train_accuracy"] == 1
        languages.append(RunFolder(config.folder).language().messages)
    assert languages[0] == languages[1]
    assert sum(said == [*item, 4] for said, item in zip(languages[0], items, strict=True)) >= 8


@pytest.mark.parametrize("embedded", [False, True])
def test_a_labelled_data_set_trains_in_one_command(table_file, tmp_path, embedded):
    command = f"train pictures --data {table_file} --meanings colour direction --max-steps 150"
    if embedded:
        table = pd.read_csv(table_file)[::-1]
        hot = pd.get_dummies(table[["colour", "length", "direction"]].astype(str)).to_numpy(float)
        np.savez(tmp_path / "f.npz", features=hot, files=table["picture"].to_numpy(str))
        command += f" --features {tmp_path}/f.npz"
    assert main([*command.split(), "--out", str(tmp_path / "run")]) == 0
    result = RunFolder(tmp_path / "run").result()
    assert result["train_accuracy"] > result["train_no_channel_accuracy"] + 0.2
    assert RunFolder(tmp_path / "run").language().meanings.shape == (24, 2)
    assert main(["report", str(tmp_path / "run")]) == 0
    assert "posdis" in (tmp_path / "run/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options",
    [{"task": "dialogue"}, {"n_agents": 2, **MLP}, {"n_agents": 2, "resets": "staggered"}],
    ids=str,
)
def test_what_the_baselines_cannot_train_is_refused(options):
    with pytest.raises(ValueError, match=r"needs? |dialogue preset"):
        preset("attributes", **SMALL, **options).game()
