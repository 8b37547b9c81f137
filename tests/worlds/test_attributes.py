import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcomm_envs import Game, noise
from emcomm_envs.worlds import AttributesWorld, splits


def items(world, split):
    return set(map(tuple, world.split(split).items.host.tolist()))


def test_the_paper_holds_out_a_tenth_of_10000_items():
    world = AttributesWorld()
    assert [world.split(name).size for name in ("train", "test", "all")] == [9000, 1000, 10000]
    assert items(world, "test") == items(AttributesWorld(), "test")
    assert items(world, "test") != items(AttributesWorld(split_seed=1), "test")


@given(st.integers(1, 4), st.integers(2, 6), st.integers(0, 2**63 - 1))
def test_splits_partition_the_world(n_attributes, n_values, seed):
    world = AttributesWorld(n_attributes, n_values, split_seed=seed)
    train, test = items(world, "train"), items(world, "test")
    assert train
    assert test
    assert not train & test
    assert len(train | test) == n_values**n_attributes


def test_hashed_splits_partition_the_world_too(monkeypatch):
    monkeypatch.setattr(splits, "MAX_LISTED", 30)
    world, found = AttributesWorld(4, 5), {}
    for name in ("train", "test"):
        split = world.split(name)
        tickets = np.argwhere(np.ones(split.radices.host))
        found[name] = set(map(tuple, split.rows(tickets).tolist()))
        assert len(found[name]) == split.size
    assert len(found["train"] | found["test"]) == 625 == len(found["train"]) + len(found["test"])


def test_a_world_too_large_to_list_plays_in_small_memory():
    tracemalloc.start()
    game = Game.create(n_attributes=10, n_values=100, task="discriminate")
    deal = game.deal(0, np.arange(5000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert (game.split.size, game.on_split("test").split.size) == (9 * 10**19, 10**19)
    assert all(len(np.unique(column)) == 100 for column in deal.targets.T)
    chosen = np.take_along_axis(deal.candidates, deal.solutions[..., None], axis=2)
    assert (chosen[:, 0, 0] == deal.targets).all()


def test_seeded_results_never_change():
    """Stored runs resume, and published splits hold, only while these do."""
    assert noise._mix(np.array([noise._STRIDE])).view(np.uint64)[0] == 0xE220A8397B1DCDAF
    assert Game.create().deal(0, np.arange(2)).targets.tolist() == [[0, 0, 6, 2], [3, 4, 5, 6]]
    assert Game.create("grid", "test").deal(1, np.arange(1)).candidates.tolist() == [
        [[[44, 48, 2, 3], [26, 25, 1, 2], [10, 33, 0, 1], [17, 36, 0, 3], [35, 6, 1, 2]]]
    ]


@pytest.mark.parametrize("options", [{"n_values": 1}, {"test_fraction": 1}, {"n_attributes": 2.0}])
def test_impossible_worlds_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        AttributesWorld(**options)


@pytest.mark.parametrize(("count", "values"), [(2, 1100), (4, 40), (30, 3)])
def test_a_large_world_is_surveyed_on_as_many_items_as_promised(count, values):
    split = AttributesWorld(count, values).split("test")
    items = split.rows(split.survey(100_000))
    assert len(np.unique(items, axis=0)) == len(items) == 100_000
    assert items[:, -1].mean() == pytest.approx((values - 1) / 2, rel=0.01)


def test_a_small_split_of_a_large_world_is_surveyed_whole():
    split = AttributesWorld(2, 1100, test_fraction=0.01).split("test")
    assert len(np.unique(split.rows(split.survey(100_000)), axis=0)) == split.size == 12_100
