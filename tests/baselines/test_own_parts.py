"""A user's own reward, task, channel, estimator, schedule and encoder, through every tool."""

import json
import re
import runpy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from pettingzoo.test import parallel_api_test
from torch_geometric.nn import GAT, GCN, GCNConv

import emcomm_envs
from emcomm_baselines import RunFolder, load_listeners, load_speaker, preset, train, train_seeds
from emcomm_baselines.cli import main
from emcomm_baselines.studies import Study, run_study
from emcomm_baselines.training.learner import Learner
from emcomm_envs import Game
from emcomm_envs.integrations.sb3 import SharedPolicyVecEnv
from emcomm_envs.integrations.torchrl import TorchRLEnv
from tests.baselines.cases import CASES, GRID, MODULE_CASES, TINY
from tests.baselines.resuming import broken_and_whole
from tests.helpers import perfect_policies
from tests.oracle import batch_at

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, **how):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), **how)


LAZY = example("lazy_impatient")
OF_GAMES = {
    "reward": {"reward": example("own_reward")["nearness"], "tolerance": 3},
    "task": {"task": example("own_task")["Sum"], "modulus": 3},
    "channel": {"channel": example("own_channel")["Fading"], "fading": 0.2},
}
OWN = OF_GAMES | {
    "soft channel": OF_GAMES["channel"] | {"estimator": "gumbel"},
    "lazy": {"estimator": LAZY["Impatient"], "length_cost": LAZY["lazy"], "eos": True},
}


def quarter(round):
    return round.correct * 0.25


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("own_reward", 30),
        ("own_task", 30),
        ("own_channel", 30),
        ("lazy_impatient", 60),
        ("own_trainer", 99),
        ("pyg_encoder", 30),
    ],
)
def test_examples_are_short_and_use_public_names(name, most):
    text = (EXAMPLES / f"{name}.py").read_text(encoding="utf-8")
    assert len(text.splitlines()) <= most
    assert not re.search(
        r"emcomm_\w+\.(?!studies)[a-z]+(\.\w+)* import|\._", text.replace("().__", "")
    )


@pytest.mark.parametrize("name", ["own_reward", "own_task", "own_channel", "pyg_encoder"])
def test_examples_run(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example(name, run_name="__main__")
    assert 0 <= float(capsys.readouterr().out.split()[0]) <= 1


def test_the_plain_trainer_generalises():
    held_out = example("own_trainer")["main"](steps=500)
    assert held_out.accuracy > held_out.no_channel_accuracy + 0.3


def test_the_lazy_study_runs_from_the_command_line(tmp_path):
    command = ["study", f"{EXAMPLES}/lazy_impatient.py:study", "--out", str(tmp_path)]
    assert main([*command, "--seeds", "2", "--workers", "1", "--set", "max_steps=3"]) == 0
    [table] = tmp_path.glob("*-runs.csv")
    assert "length_of_the_commonest" in table.read_text().splitlines()[0]


@pytest.mark.parametrize("name", OF_GAMES)
def test_every_env_pays_the_same(name):
    options = OF_GAMES[name] | {"n_listeners": 3, "group_size": 2, "n_values": 3}
    parallel_api_test(emcomm_envs.parallel_env(**options), 5)
    single, random = emcomm_envs.parallel_env(**options), np.random.default_rng(0)
    vectors = [emcomm_envs.vector_env(20, device, **options) for device in (None, "cpu")]
    spaces = single.action_spaces.items()
    actions = {x: random.integers(space.nvec, size=(20, len(space.nvec))) for x, space in spaces}
    single.reset(seed=1)
    expected = []
    for i in range(20):
        own = {agent: x[i] for agent, x in actions.items()}
        expected.append((single.step(own)[0]["listener_1"], list(single.step(own)[1].values())))
        single.reset()
    heard, rewards = map(np.array, zip(*expected, strict=True))
    for env in vectors:
        env.reset(seed=1)
        np.testing.assert_array_equal(env.step(actions)[0]["listener_1"], heard)
        paid = np.stack(list(env.step(actions)[1].values()), axis=1)
        np.testing.assert_allclose(paid, rewards, rtol=1e-6)
        assert not env.agents
    assert TorchRLEnv(4, **options).rollout(2)["next", "listener", "reward"].shape == (4, 2, 3, 1)
    shared = SharedPolicyVecEnv(2, **options)
    shared.reset()
    assert [shared.step(np.zeros((8, *shared.action_space.shape)))[2].all() for _ in "ab"] == [0, 1]


def test_rewards_are_real_numbers_and_success_keeps_its_meaning():
    env = emcomm_envs.parallel_env(reward=quarter, n_listeners=2, render_mode="ansi")
    result = emcomm_envs.evaluate(env, *perfect_policies(env), max_items=50)
    assert (result.reward, result.success, result.rounds.rewards.max()) == (0.25, 1, 0.25)


def test_a_group_earns_its_worst_members_share():
    game = Game.create(reward="partial", interests=[[0, 1, 2, 3], [0, 1]], group_size=2)
    deal = game.deal(0, np.arange(1))
    answers = deal.targets[:, None].repeat(2, axis=1)
    answers[..., 3] += 1
    assert game.score(deal, answers).rewarded.tolist() == [[0.75, 0.75]]
    answers[..., 0] += 1
    assert game.score(deal, answers).rewarded.tolist() == [[0.5, 0.5]]


def test_subclassed_rules_hold_on_every_split():
    class Backwards(Game):
        def score(self, deal, answers):
            return super().score(deal, answers[..., ::-1])

    game = Backwards.create(zipf=1)
    for other in (game.on_split("test"), game.for_evaluation("train")):
        round = emcomm_envs.Round(other, other.deal(0, np.arange(30)))
        round.act(np.zeros((30, 1, 5), int))
        round.act(round.deal.targets[:, None, ::-1])
        assert round.correct.all()


def test_a_tasks_best_guess_follows_its_own_rule():
    class Near(OF_GAMES["task"]["task"]):
        def correct(self, answers, solutions):
            return (abs(answers - solutions) <= 1).all(-1)

    for task, best in ((OF_GAMES["task"]["task"], 0.1), (Near, 0.28)):
        assert Game.create(task=task, split="all").task.no_channel_accuracy() == pytest.approx(
            [best]
        )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reward": lambda round: round.correct.any(-1)}, "shape of round.correct"),
        ({"task": type("T", (emcomm_envs.Task,), {"solution": lambda _, x: x[..., 0]})}, "entry"),
        (
            {"channel": type("C", (emcomm_envs.Channel,), {"distort": lambda _, x, y: x + 10})},
            "0 to 9",
        ),
        (OF_GAMES["task"] | {"interests": "partial"}, "interests has no effect"),
        (OF_GAMES["channel"] | {"fading": 2}, "fading must be between"),
        ({"task": OF_GAMES["task"]["task"], "modulos": 3}, "did you mean 'modulus'"),
        ({"reward": "partial", "task": "discriminate"}, "only one entry"),
    ],
)
def test_a_faulty_part_is_named(options, cause):
    def play():
        env = emcomm_envs.parallel_env(**options)
        env.reset()
        while env.agents:
            env.step({agent: env.action_space(agent).sample() for agent in env.agents})

    with pytest.raises((ValueError, TypeError), match=cause):
        play()


@pytest.mark.parametrize("name", OWN)
def test_own_parts_learn_in_batches_resume_and_reload(name, tmp_path):
    config = replace(TINY, **OWN[name], max_steps=200, out=tmp_path / "seeds")
    results = train_seeds(config, [0, 1])
    assert max(x["train_accuracy"] - x["train_no_channel_accuracy"] for x in results) > 0.25
    run = RunFolder(tmp_path / "seeds/seed-1")
    env = emcomm_envs.parallel_env(**run.config(config.own_parts.values()).env_options)
    played = emcomm_envs.evaluate(env, load_speaker(run.path), load_listeners(run.path), "train")
    assert played.accuracy == results[1]["train_accuracy"]
    assert played.reward == pytest.approx(results[1]["train_reward"])
    torch.testing.assert_close(
        *broken_and_whole(replace(config, max_steps=8), tmp_path, 5), rtol=0, atol=0
    )


def test_a_study_of_own_parts_runs_in_other_processes_and_reports_back(tmp_path):
    options = TINY.given | {"max_steps": 4, "eval_every": 2}
    conditions = {
        "game": OF_GAMES["reward"] | OF_GAMES["task"] | OF_GAMES["channel"],
        "lazy": OWN["lazy"],
    }
    study, told = Study(name="s", options=options, conditions=conditions, seeds=2), []
    for _ in range(2):
        listen = [lambda seed, row: told.append((row["condition"], seed, row["step"]))]
        assert not run_study(study, out=tmp_path, workers=2, callbacks=listen).failures
    assert sorted(told) == [
        (x, seed, step) for x in conditions for seed in (0, 1) for step in (2, 4)
    ]


def test_own_options_are_flags_and_are_stored(tmp_path, capsys):
    command = ["train", "quick", "--channel", f"{EXAMPLES}/own_channel.py:Fading"]
    small = "--n-values 3 --hidden-size 8 --max-steps 2 --fading 0.5 --out".split()
    assert main([*command, *small, str(tmp_path)]) == 0
    assert json.loads((tmp_path / "config.json").read_text())["fading"] == 0.5
    with pytest.raises(SystemExit):
        main([*command, "--help"])
    assert "chance of losing the last symbol" in capsys.readouterr().out


def test_an_error_in_a_users_code_shows_its_traceback(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("def reward(round):\n    return int('x')\n")
    command = f"train quick --reward {tmp_path}/mine.py:reward --out {tmp_path}/run"
    assert main(command.split()) == 1
    assert 'mine.py", line 2' in capsys.readouterr().err
    assert main("train quick --batch-size 0".split()) == 1
    assert "Traceback" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "case", ["paper", "whole-tree", "noise-eos", "lstm", "shared", "transformer"]
)
def test_a_belief_at_a_position_is_that_about_the_message_so_far(case):
    config = CASES.get(case) or replace(CASES["eos"], listener_network="transformer")
    learner = Learner(config, config.game(), [0, 1])
    team, batch = learner.team, batch_at(learner, 0)
    heard = learner.estimator.play(team, batch).heard
    beliefs = team.hear(heard, batch, every_position=True)
    torch.testing.assert_close(beliefs[-1:], team.hear(heard, batch))
    other = team.game.channel.transmit(torch.cat([heard[..., :1], heard[..., 1:].flip(1)], -1))
    changed = team.hear(other, batch, every_position=True)
    torch.testing.assert_close(changed[0], beliefs[0])
    assert not torch.allclose(changed[1], beliefs[1])


@pytest.mark.parametrize(
    ("case", "name"),
    [("eos", x) for x in ("length_cost", "entropy_weight", "cross_entropy_weight", "learning_rate")]
    + [("edge", "length_cost")],
)
def test_a_constant_schedule_equals_its_number(case, name):
    config, steps, weights = CASES[case], [], []

    def constant(step):
        steps.append(int(step))
        return getattr(config, name)

    for one in (config, replace(config, **{name: constant})):
        learner = Learner(one, one.game(), [0])
        for _ in range(3):
            learner.step()
        weights.append(learner.team.state_dict())
    torch.testing.assert_close(*weights)
    assert sorted(set(steps)) == [0, 1, 2]


@pytest.mark.parametrize("encoder", [GCNConv, partial(GAT, num_layers=2, heads=2)])
def test_pyg_modules_see_each_graph_alone(encoder):
    config = replace(MODULE_CASES["joint"], observation="graph-leaves", encoder=encoder)
    game = config.game()
    encode = Learner(config, game, [0]).team.listeners.encoder
    items = torch.as_tensor(game.deal(0, np.arange(6)).targets)
    whole = encode(game.listener_view(items[None]))
    torch.testing.assert_close(whole[:, 3:4], encode(game.listener_view(items[None, 3:4])))


def test_a_pyg_module_that_would_miss_the_edge_features_is_refused(tmp_path):
    with pytest.raises(ValueError, match="GCN would ignore"):
        train(preset("grid", **GRID, encoder=GCN, out=tmp_path))


@pytest.mark.parametrize("name", ["Grid", "Features"])
def test_a_world_named_like_ours_is_not_scored_like_ours(name, tmp_path):
    world = type(name, (emcomm_envs.ListedWorld,), {"values": {"a": range(4), "b": range(4)}})
    emcomm_envs.check_world(world)
    result = train(preset("table", world=world, max_steps=2, out=tmp_path))
    assert [key for key in result if "topsim" in key or "dis" in key] == [
        "topsim",
        "posdis",
        "bosdis",
    ]
    assert main(["report", str(tmp_path)]) == 0
