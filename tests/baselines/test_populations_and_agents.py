import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import emcomm_envs
from emcomm_baselines import (
    RunFolder,
    cross_play,
    load_listeners,
    load_speaker,
    load_speakers,
    train,
    train_seeds,
)
from emcomm_baselines.agents.networks import Block
from emcomm_baselines.cli import main
from emcomm_baselines.studies import STUDIES, run_study
from emcomm_baselines.training.learner import Learner
from tests.baselines.cases import CASES, MODULE_CASES, TINY
from tests.baselines.resuming import broken_and_whole
from tests.oracle import batch_at

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")


class Speaker(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.say = nn.Linear(sizes.n_features, sizes.message_length * sizes.vocab_size)
        self.size = sizes.vocab_size

    def forward(self, features, previous, state):
        logits = self.say(features) if state is None else state
        return logits[:, : self.size], logits[:, self.size :]


class Listener(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.rnn = nn.RNN(sizes.vocab_size, sizes.hidden_size, batch_first=True)
        self.drop = nn.Dropout(0.1)

    def forward(self, message):
        return self.drop(self.rnn(message)[0])


class Encoder(nn.Module):
    def __init__(self, shapes, size):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(shapes["vector"][0], size), nn.BatchNorm1d(size))

    def forward(self, parts):
        return self.layers(parts["vector"])


OWN = {"speaker_network": Speaker, "listener_network": Listener, "encoder": Encoder}
LEARNERS = {
    "lstm": {"speaker_network": "lstm", "listener_network": "lstm", "advantage": "standardised"},
    "transformer": {"speaker_network": "transformer", "listener_network": "transformer"},
    "own": OWN,
    "population": {"n_speakers": 2},
    "noise": {"erasure": 0.03, "substitution": 0.03, "permutation": 0.1},
}


def replayed(config, split):
    supplied = config.own_parts.values()
    agents = load_speakers(config.folder, supplied), load_listeners(config.folder, supplied)
    return emcomm_envs.evaluate(emcomm_envs.parallel_env(**config.env_options), *agents, split)


@pytest.mark.parametrize("estimator", ["reinforce", "gumbel"])
@pytest.mark.parametrize("case", LEARNERS)
def test_agents_learn_and_play_in_the_env_as_reported(tmp_path, case, estimator):
    config = replace(
        TINY,
        **{k: v for k, v in LEARNERS[case].items() if (k, estimator) != ("advantage", "gumbel")},
        estimator=estimator,
        learning_rate=0.005,
        stop_accuracy=0.7,
        out=tmp_path,
    )
    result = train(config)
    assert replayed(config, "train").accuracy == result["train_accuracy"] >= 0.7


@pytest.mark.parametrize(
    "case", ["population", "noise-eos", "soft-noise", "padded", "lstm", *MODULE_CASES]
)
def test_a_runs_figures_are_those_of_evaluate(tmp_path, case, monkeypatch):
    monkeypatch.setattr("emcomm_baselines.training.loop.MAX_SURVEYED", 150)
    config = replace((CASES | MODULE_CASES)[case], max_steps=20, eval_items=150, out=tmp_path)
    result = train(config)
    agents = load_speakers(tmp_path), load_listeners(tmp_path)
    played = emcomm_envs.evaluate(
        emcomm_envs.parallel_env(**config.env_options), *agents, max_items=150
    )
    assert (played.accuracy, played.success) == (result["test_accuracy"], result["test_success"])
    for i in range(len(agents[0]) * (len(agents[0]) > 1)):
        saved = emcomm_envs.Corpus.load(RunFolder(tmp_path).language_file_of(i))
        assert saved.scores()["topsim"] == pytest.approx(
            result[f"speaker_{i}/topsim"] or np.nan, nan_ok=True
        )


def test_a_block_is_torchs_encoder_layer_and_its_cache_changes_nothing():
    torch.manual_seed(0)
    ours, x = Block(8), torch.randn(3, 5, 8)
    theirs = nn.TransformerEncoderLayer(8, 4, 16, 0, batch_first=True, norm_first=True)
    theirs.norm1, theirs.self_attn.out_proj = ours.project[0], ours.merge
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = ours.project[1].parameters()
    theirs.norm2, theirs.linear1, _, theirs.linear2 = ours.think
    expected = theirs(x, nn.Transformer.generate_square_subsequent_mask(5))
    torch.testing.assert_close(ours(x), expected)
    cache, last = [], torch.tensor([2, 0, 4])
    for position in range(5):
        found, cache = ours.extend(x[:, position], cache)
        torch.testing.assert_close(found, expected[:, position])
    torch.testing.assert_close(ours.at(x.transpose(0, 1), None), expected[:, -1])
    torch.testing.assert_close(ours.at(x.transpose(0, 1), last), expected[range(3), last])


@pytest.mark.parametrize(("eos", "n_layers"), [(False, 1), (True, 1), (True, 2)])
def test_a_transformer_reads_the_last_position_as_it_reads_them_all(eos, n_layers):
    config = replace(TINY, listener_network="transformer", eos=eos, n_layers=n_layers)
    game = config.game()
    listeners = Learner(config, game, [0]).team.listeners
    said = torch.randint(3, (2, 40, 3), generator=torch.Generator().manual_seed(0))
    said = said * game.channel.spoken(said)
    every = listeners.read(said, every_position=True)
    torch.testing.assert_close(listeners.read(said), every[:, :, -1:])


def test_each_agent_moves_at_its_own_learning_rate():
    rates = {"speakers": 0.02, "speaker_1": 0.001, "listener_0": 0}
    config = replace(TINY, n_speakers=2, learning_rates=rates)
    learner = Learner(config, config.game(), [0, 1])
    before = {name: x.clone() for name, x in learner.state().items()}
    learner.step()  # Adam's first step is as long as the rate
    for name, expected in (
        ("speaker.output.bias", [0.02, 0.001]),
        ("listeners.head.bias", [0, 0.01]),
    ):
        moved = (learner.state()[name] - before[name]).abs().amax((1, 2))
        assert moved.tolist() == pytest.approx(expected * 2, rel=1e-3)
    with pytest.raises(ValueError, match="unknown agent in learning_rates 'listener_2'"):
        replace(TINY, learning_rates={"listener_2": 0.1}).game()


def test_a_training_batch_keeps_its_groups_for_whole_steps():
    config = replace(TINY, n_listeners=8, group_rounds=2)
    learner = Learner(config, config.game(), [0, 1])
    first, second, third = (batch_at(learner, step).deal.groups for step in range(3))
    assert (first == second[:, :1]).all()
    assert not torch.equal(second, third)
    assert not torch.equal(first[0], first[1])


def test_cross_play_agrees_with_evaluate_and_strangers_do_not_understand_each_other(tmp_path):
    results = train_seeds(replace(TINY, out=tmp_path / "runs"), [0, 1])
    arguments = ["cross-play", tmp_path / "runs", "--split", "train", "--out", tmp_path / "x.csv"]
    assert main([*map(str, arguments)]) == 0
    table, env = pd.read_csv(tmp_path / "x.csv"), emcomm_envs.parallel_env(**TINY.env_options)
    for (speaker, listeners), pairs in table.groupby(["speaker_run", "listener_run"]):
        played = emcomm_envs.evaluate(
            env, load_speaker(speaker), load_listeners(listeners), "train"
        )
        assert pairs["accuracy"].tolist() == played.rounds.correct.mean(0).tolist()
    strangers, partners = table.groupby("trained_together")["accuracy"].mean()
    assert partners == np.mean([result["train_accuracy"] for result in results]) > strangers + 0.5

    train(replace(TINY, split_seed=1, max_steps=1, out=tmp_path / "other"))
    with pytest.raises(ValueError, match="split_seed=0 against 1"):
        cross_play([tmp_path / "runs/seed-0", tmp_path / "other"])


def test_a_module_with_dropout_resumes_to_the_bit(tmp_path):
    config = replace(TINY, **OWN, max_steps=8, resets="staggered", reset_every=4)
    weights = broken_and_whole(config, tmp_path, at=5)
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    with pytest.raises(ValueError, match=r"supplied=\[Encoder\]"):
        load_speaker(tmp_path / "whole")


def test_a_module_with_the_wrong_output_is_named(tmp_path):
    class Last(Listener):
        def forward(self, message):
            return super().forward(message)[:, -1]

    with pytest.raises(ValueError, match=r"Last must give \[round, position, hidden_size\]"):
        train(replace(TINY, listener_network=Last, out=tmp_path))


def test_an_edited_world_table_or_module_is_another_run(tmp_path):
    source, table = tmp_path / "mine.py", tmp_path / "t.csv"
    code = """
import emcomm_envs, torch
class Mine(emcomm_envs.ListedWorld):
    values = {"a": range(3), "b": range(4)}
class Ear(torch.nn.Linear):
    def __init__(self, sizes): super().__init__(sizes.vocab_size, sizes.hidden_size)
    def forward(self, message): return super().forward(message).cumsum(1).tanh()
"""
    own = ["--world", f"{source}:Mine", "--listener-network", f"{source}:Ear"]
    rows = "a,b\n" + "".join(f"x{i % 3},y{i % 4}\n" for i in range(11))
    cases = [
        (source, code, own, ("tanh", "relu")),
        (source, code, own, ("range(4)", "range(5)")),
        (table, rows, ["--data", str(table)], ("x0,y0", "x2,y3")),
    ]
    for i, (file, text, flags, edit) in enumerate(cases):
        command = ["train", "table", "--max-steps", "1", "--out", str(tmp_path / str(i)), *flags]
        for content, status in ((text, 0), (text, 0), (text.replace(*edit), 1)):
            file.write_text(content)
            assert main(command) == status
    assert json.loads((tmp_path / "0/config.json").read_text())["world"] == "own:Mine"


@pytest.mark.parametrize("name", ["interests", "learnability"])
def test_a_papers_study_runs_on_a_users_world_in_other_processes(tmp_path, name):
    class Local(emcomm_envs.ListedWorld):  # which no other process could import
        values = {"pips": range(1, 7), "colour": ["red", "blue"], "count": [1, 2]}

    study = STUDIES[name].at_scale("small")
    kept = [x for x in study.conditions if x in ("partial, Ki=1", "full", "new Ki=1 from full")]
    study = replace(study, conditions={x: study.conditions[x] for x in kept}, versus={})
    changes = {"world": Local(), "max_steps": 2, "device": "cpu"}
    result = run_study(study, out=tmp_path, seeds=1, changes=changes, workers=2)
    assert not result.failures
    assert result.table["n"].any()
