"""An option that is set changes the run, or is refused."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import emcomm_envs
from emcomm_baselines import RunFolder, TrainConfig, preset
from emcomm_baselines.config import EXECUTION
from emcomm_baselines.studies import Study
from emcomm_baselines.training.learner import Learner
from emcomm_baselines.training.schedule import Schedule
from emcomm_envs.checks import NoEffect
from tests.baselines.cases import CASES, GRID, LEARNERS, SMALL, TINY

pytestmark = pytest.mark.filterwarnings("ignore")

OTHER_VALUES = {
    "world": "scenes",
    "hold_out": "pairs",
    "test_fraction": 0.3,
    "n_entities": 3,
    "n_listeners": 3,
    "interests": "partial",
    "interest_size": 1,
    "interest_skew": 1,
    "group_size": 3,
    "listener_weights": [1, 3],
    "communication_graph": [[1, 1], [0, 1]],
    "task": "discriminate",
    "reward": "partial",
    "distractors": "hard",
    "observation": "graph-posattr",
    "listener_observation": "graph-leaves",
    "speaker_network": "lstm",
    "listener_network": "lstm",
    "estimator": "gumbel",
    "optimiser": "sgd",
    "learning_rates": {"listener_0": 0.1},
    "max_grad_norm": 1e-9,
    "class_fraction": 0.3,
    "validation_fraction": 0.3,
    "n_values": 6,
    "vocab_size": 7,
}
TESTED_ELSEWHERE = {
    *(
        *EXECUTION,
        "precision",
        "channel",
        "encoder",
        "teacher",
        "start_from",
        "seed",
        "imitate",
        "features",
    ),
    *("data", "labels", "shapes", "meanings", "images", "image_size", "case", "text", "sheet"),
    *("epochs", "max_steps", "stop_accuracy", "eval_every", "eval_items", "keep_every"),
}


def other_value(name, declared, now):
    if name in OTHER_VALUES:
        return OTHER_VALUES[name]
    now = declared.usual if now is None else now
    if bool in declared.kinds:
        return not now
    if float in declared.kinds:
        return now / 2 if now else 0.3
    return (now or 1) + 1 if int in declared.kinds else next(x for x in declared.words if x != now)


def behaviour(config):
    game = config.game()
    learner, schedule = Learner(config, game, [0]), Schedule(config, game)
    for _ in range(3):
        learner.step()
    weights = b"".join(x.numpy().tobytes() for x in learner.team.state_dict().values())
    return weights, [schedule.resets_after(x * schedule.steps_per_epoch) for x in range(500)]


@pytest.mark.parametrize(
    "case",
    ["reinforce", "greedy", "gumbel", "graphs", "features", "ppo", "dialogue", "concepts", "roles"],
)
def test_every_option_changes_the_run_or_is_refused(case, features_file):
    tiny = replace(TINY, n_values=5, batch_size=256, hidden_size=8)
    config = {
        "reinforce": tiny,
        "greedy": replace(tiny, group_size=1, listener_answers="greedy", resets="staggered"),
        "gumbel": replace(tiny, estimator="gumbel", listener_network="transformer"),
        "ppo": replace(LEARNERS["ppo"], n_values=5, learning_rate=0.3),
        "dialogue": preset("dialogue", hidden_size=8),
        "concepts": preset("concepts", hidden_size=8, batch_size=8, n_attributes=2),
        "roles": replace(tiny, n_agents=3, n_values=3),
        "graphs": preset("grid", **GRID, test_fraction=0.5),
        "features": preset(
            "features", **SMALL, data=features_file, n_candidates=3, item_embedding=4
        ),
    }[case]
    usual, unheeded, game = behaviour(config), [], config.game()
    for name, declared in TrainConfig.built_in().items():
        if name in TESTED_ELSEWHERE:
            continue
        now = getattr(game.options if name in game.options.declared else config, name)
        if (value := other_value(name, declared, now)) != now:
            with contextlib.suppress(ValueError):
                unheeded += [name] * (behaviour(replace(config, **{name: value})) == usual)
    assert unheeded == []


class Bag(nn.Module):
    def __init__(self, sizes, scale=1.0, seed=0):
        super().__init__()
        self.embed, self.scale = nn.Linear(sizes.vocab_size, sizes.hidden_size), scale + seed

    def forward(self, message):
        return self.scale * self.embed(message.cumsum(1))


@pytest.mark.parametrize(
    "options",
    [
        {"resets": "simultaneous", "max_steps": 100},
        {"listener_network": Bag, "listener_embedding": 7},
        {"listener_network": Bag, "n_layers": 2},
        {"keep_every": 10_000},
        {"test_fraction": 0, "hold_out": "pairs"},
        {"teacher": "somewhere", "entropy_weight": 0.1},
        {"advantage": "standardised", "listener_advantage": "standardised", "baseline": "batch"},
        {"length_cost": lambda step: 0.1},
    ],
    ids=lambda options: list(options)[-1],
)
def test_combinations_with_no_effect_are_refused(options):
    with pytest.raises(NoEffect):
        replace(TINY, **options).game()


def test_a_split_array_leaves_no_say_to_validation_fraction(tmp_path):
    np.savez(tmp_path / "f.npz", features=np.eye(30), split=np.arange(30) % 3)
    with pytest.raises(NoEffect, match="validation_fraction"):
        emcomm_envs.parallel_env("features", data=tmp_path / "f.npz", validation_fraction=0.3)


def test_a_modules_parameters_are_options_unless_their_names_are_taken():
    config = replace(TINY, listener_network=Bag, scale=3, seed=5)
    assert Learner(config, config.game(), [5]).team.listeners.network._instance[0].scale == 3
    assert config.folder != replace(config, scale=2).folder


def test_a_world_has_options_and_defaults_for_any_game_option():
    class Counted(emcomm_envs.ListedWorld):
        defaults = {"n_listeners": 4, "group_size": 2, "erasure": 0.1, "reward": "partial"}

        def __init__(self, count=3, **more):
            self.values = {"a": range(count), "b": range(3)}
            super().__init__(**more)

    config = preset("table", world=Counted, count=5)
    game = config.game()
    assert (game.world.attributes["a"], game.groups.largest, game.channel.erasure) == (5, 2, 0.1)
    assert replace(config, erasure=0).game().channel.erasure == 0
    assert len({config.folder, replace(config, erasure=0).folder}) == 2


def test_a_studys_common_option_must_count_in_one_condition(tmp_path):
    conditions = {"a": {}, "b": {"estimator": "gumbel"}}
    plan = Study(name="s", options={"entropy_weight": 0.1}, conditions=conditions).plan(
        tmp_path, [0], {}
    )
    assert plan["a"][0].entropy_weight == 0.1
    with pytest.raises(NoEffect, match="cnn"):
        Study(name="s", options={"cnn": "one-to-many"}, conditions=conditions).plan(
            tmp_path, [0], {}
        )


@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [
        ("adam", torch.optim.Adam, {"weight_decay": 0.1}),
        ("adamw", torch.optim.AdamW, {}),
        ("sgd", torch.optim.SGD, {"momentum": 0.9}),
        ("rmsprop", torch.optim.RMSprop, {"momentum": 0.5}),
    ],
)
def test_optimisers_and_clipping_equal_torchs_for_each_agent(name, kind, options):
    config = replace(CASES["paper"], optimiser=name, max_grad_norm=2, **options)
    torch.manual_seed(0)
    stacked = nn.Parameter(torch.randn(2, 5))
    plain = [nn.Parameter(row.detach().clone()) for row in stacked]
    ours = config.part("optimiser")(config, {"w": stacked}, [None, None])
    theirs = kind(plain, 0.1, **options)
    for _ in range(4):
        grads = torch.randn(2, 5) * torch.tensor([[0.1], [10]])
        for weight, grad in zip(plain, grads, strict=True):
            weight.grad = grad.clone()
            nn.utils.clip_grad_norm_(weight, 2)
        ours.step((grads,), 0.1)
        theirs.step()
    torch.testing.assert_close(stacked.data, torch.stack(plain).data)


def test_a_tasks_own_default_is_stored_and_tells_runs_apart(tmp_path):
    config = preset("quick", task="concepts", n_values=2)
    RunFolder(tmp_path).write_config(config)
    assert RunFolder(tmp_path).config().game().options.reward == "partial"
    assert replace(config, reward="success").folder != config.folder
