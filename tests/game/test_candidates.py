import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from emcomm_envs import Game
from emcomm_envs.arrays import row_ids

SAMPLERS = {
    "random": {"n_values": 4},
    "hard": {"n_values": 4, "distractors": "hard"},
    "hard-test": {"distractors": "hard", "split": "test"},
    "partial": {"n_values": 6, "interests": [[0]], "n_candidates": 3, "split": "test"},
    "unlisted": {"n_attributes": 8, "n_values": 10},
    "relative": {"world": "grid", "n_candidates": 20},
    "relative-hard": {"world": "grid", "distractors": "hard"},
    "positions": {"world": "grid", "interests": [["positions"]], "n_candidates": 3},
    "zipf": {"n_values": 4, "zipf": 0.9},
    "zipf-hard": {"n_values": 4, "zipf": 0.9, "distractors": "hard"},
    "pairs": {"hold_out": "pairs", "split": "test"},
    "rich": {"world": "grid", "grid_size": 3, "n_entities": (1, 3), "split": "test"},
}


def game_for(name):
    return Game.create(task="discriminate", **SAMPLERS[name])


def all_distinct(rows):
    """`[set, candidate, feature]`"""
    ids = np.sort(row_ids(rows.reshape(-1, rows.shape[-1])).reshape(rows.shape[:2]))
    return (ids[:, 1:] != ids[:, :-1]).all()


@pytest.mark.parametrize("name", SAMPLERS)
def test_candidates_are_distinct_in_view_and_interest_and_hold_the_target(name):
    game, count = game_for(name), 3000
    deal = game.deal(0, np.arange(count))
    candidates, places = deal.candidates[:, 0], deal.solutions[:, 0, 0]
    assert (candidates[np.arange(count), places] == deal.targets).all()
    assert all_distinct(candidates[..., game.audience.interests[0]])
    parts = game.view(candidates[:300]).values()
    assert all_distinct(np.concatenate([x.reshape(*x.shape[:2], -1) for x in parts], axis=2))
    expected = count / game.task.n_candidates
    assert np.abs(np.bincount(places) - expected).max() < 4 * expected**0.5
    if name not in ("unlisted", "rich"):
        allowed = set(map(tuple, game.split.items.host))
        assert set(map(tuple, candidates.reshape(-1, 4))) <= allowed


@given(st.integers(2, 5), st.integers(2, 6), st.booleans(), st.sets(st.integers(0, 2), min_size=1))
def test_any_allowed_size_works(n_values, count, hard, interest):
    options = {"n_attributes": 3, "n_values": n_values, "interests": [list(interest)]}
    items = Game.create(**options).split.items.host
    largest = np.bincount(row_ids(items[:, list(interest)])).max()
    options |= {"task": "discriminate", "n_candidates": count}
    options["distractors"] = "hard" if hard else "random"
    if count * largest > len(items):
        with pytest.raises(ValueError, match="too many"):
            Game.create(**options)
    else:
        candidates = Game.create(**options).deal(0, np.arange(200)).candidates[:, 0]
        assert all_distinct(candidates[..., list(interest)])


def test_listeners_have_their_own_candidates_and_hard_ones_are_alike():
    def spread(**options):
        deal = Game.create(task="discriminate", n_listeners=2, **options).deal(0, np.arange(500))
        assert (deal.candidates[:, 0] != deal.candidates[:, 1]).any((1, 2)).mean() > 0.9
        return (deal.candidates != deal.targets[:, None, None]).sum(-1).sum(-1).mean() / 4

    assert spread(distractors="hard") < 1.05
    assert spread() == pytest.approx(3.6, abs=0.05)


def deaf_accuracy(game, deal):
    """Of a listener trained on candidates alone: their values, places, and likeness to the rest."""
    rows = deal.candidates[:, 0]
    likeness = (rows[:, :, None] == rows[:, None]).mean(2)
    places = np.broadcast_to(np.eye(rows.shape[1]), (len(rows), *[rows.shape[1]] * 2))
    parts = [
        game.world.views["vector"](rows)["vector"],
        likeness - likeness.mean(1)[:, None],
        places,
    ]
    inputs = torch.tensor(np.concatenate(parts, axis=2), dtype=torch.float32)
    labels = torch.tensor(deal.solutions[:, 0, 0])
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Linear(inputs.shape[2], 32), nn.ReLU(), nn.Linear(32, 1), nn.Flatten()
    )
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for batch in torch.randint(8000, (150, 256)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(inputs[batch]), labels[batch]).backward()
        optimiser.step()
    return (network(inputs[8000:]).argmax(1) == labels[8000:]).float().mean().item()


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_listener_trained_on_candidates_alone_stays_at_chance(name):
    game = game_for(name)
    chance = game.task.no_channel_accuracy()[0]
    margin = 3.5 * (chance * (1 - chance) / 4000) ** 0.5
    assert abs(deaf_accuracy(game, game.deal(0, np.arange(12_000))) - chance) < margin


def test_that_listener_does_catch_a_sampler_that_leaks():
    game = Game.create(task="discriminate")
    deal, random = game.deal(0, np.arange(12_000)), np.random.default_rng(0)
    changed = np.eye(4, dtype=int)[random.integers(4, size=(12_000, 1, 5))]
    changed[np.arange(12_000), 0, deal.solutions[:, 0, 0]] = 0
    neighbours = (
        deal.targets[:, None, None] + changed * random.integers(1, 10, changed.shape)
    ) % 10
    assert deaf_accuracy(game, deal._replace(candidates=neighbours)) > 0.8
