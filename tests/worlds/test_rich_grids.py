import itertools
import math
import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import emcomm_envs
from emcomm_envs import Game
from emcomm_envs.arrays import row_ids
from emcomm_envs.worlds import GridWorld, splits
from emcomm_envs.worlds.grid.board import COLOURS
from emcomm_envs.worlds.grid.silhouettes import draw_silhouettes
from tests.helpers import assert_shares

WORLD = GridWorld(grid_size=4, n_entities=(1, 4), n_colours=3, n_sizes=2)


def drawn(world, split, count):
    return world.split(split).rows(world.split(split).draw(np.arange(count)))


def kinds(rows):
    return set(map(tuple, rows.tolist()))


@pytest.fixture(scope="module")
def four_shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    for name, sprite in itertools.islice(draw_silhouettes().items(), 4):
        Image.fromarray(sprite).save(folder / f"{name}.png")
    return folder


@pytest.mark.parametrize(("n_entities", "listable"), [(2, 2**20), ((1, 3), 2**20), ((2, 3), 20)])
def test_splits_partition_the_items_and_share_no_graph(
    four_shapes, monkeypatch, n_entities, listable
):
    monkeypatch.setattr(splits, "MAX_LISTED", listable)
    world = GridWorld(four_shapes, grid_size=3, n_entities=n_entities, n_sizes=2)
    train, test = (drawn(world, name, 400_000) for name in ("train", "test"))
    train, test = (x[np.unique(row_ids(x), return_index=True)[1]] for x in (train, test))
    counts = range(world.board.fewest, world.board.most + 1)
    total = sum(math.perm(4, n) * 2**n * math.comb(9, n) for n in counts)
    assert world.split("train").size + world.split("test").size == total
    assert 0.999 * total <= len(train) + len(test) <= total
    assert len(test) / total == pytest.approx(0.2, abs=0.04)
    looks = world.views["graph-edge"].appearance
    assert not kinds(looks(train)) & kinds(looks(test))


def test_counts_cells_and_looks_are_uniform():
    traits = WORLD.board.by_trait(drawn(WORLD, "all", 40_000))
    present = traits["position"] < 16
    assert_shares(present.sum(1), [0, 0.25, 0.25, 0.25, 0.25])
    for name, count in WORLD.board.traits.items():
        assert_shares(traits[name][present], [1 / count] * count)


@given(st.integers(0, 2**40))
def test_every_view_shows_what_the_string_says(key):
    item = WORLD.split("train").rows(WORLD.split("train").draw(np.array([key])))[0]
    cells = WORLD.to_string(item).split("_")
    assert np.array_equal(WORLD.from_string("_".join(cells)), item)
    tiles = WORLD.picture(item).reshape(4, 60, 4, 60, 3).swapaxes(1, 2).reshape(16, 60, 60, 3)
    for word, tile in zip(cells, tiles, strict=True):
        if word == "0":
            assert (tile == 255).all()
            continue
        size, colour, shape = word.split(":")
        ink = (255 - tile.astype(float)) @ (1 / (255.0 - np.array(COLOURS[colour]))) / 3
        assert ink.max() == pytest.approx(1, abs=0.1)
        area = ink.sum() / (1 - draw_silhouettes()[shape] / 255).sum()
        assert area == pytest.approx(1 if size == "large" else 0.3, rel=0.15)

    places = np.array([divmod(i, 4) for i, word in enumerate(cells) if word != "0"])
    n = len(places)
    expected = {"posattr": (n, n * n - n), "leaves": (2 * n, n * n), "edge": (n, n * n - n)}
    for scheme, shape in (expected | {"functor": (n * n, 2 * (n * n - n))}).items():
        view = WORLD.views[f"graph-{scheme}"]
        graph = emcomm_envs.to_pyg({name: x.ravel() for name, x in view(item).items()})
        assert (graph.num_nodes, graph.num_edges, graph.validate()) == (*shape, True)
        assert graph.x[:n, :50].argmax(1).tolist() == item[:n].tolist()
        if scheme == "edge":
            source, target = graph.edge_index.numpy()
            assert np.allclose(graph.edge_attr[:, ::2] * 3, places[target] - places[source])


def test_candidates_have_the_targets_count_and_come_from_its_split():
    game = Game.create(WORLD, "test")
    deal = game.deal(0, np.arange(4000))
    counts = (WORLD.board.by_trait(deal.candidates[:, 0])["position"] < 16).sum(-1)
    assert (counts == counts[:, :1]).all()
    alone = deal.candidates[:, 0][counts == 1]
    train = drawn(WORLD, "train", 20_000)
    assert not kinds(game.view.appearance(alone)) & kinds(game.view.appearance(train))
    assert np.array_equal(game.deal(0, torch.arange(4000)).candidates, deal.candidates)


def test_candidates_differ_in_both_the_speakers_view_and_the_listeners(four_shapes):
    for seen, heard in itertools.permutations(("image", "graph-edge")):
        game = Game.create("grid", shapes=four_shapes, observation=seen, listener_observation=heard)
        sets = game.deal(0, np.arange(500)).candidates[:, 0]
        assert all(len(kinds(game.world.board.relative_appearance(x))) == 5 for x in sets)


def test_each_role_gets_its_own_view():
    env = emcomm_envs.parallel_env(
        "grid", observation="image+vector", listener_observation="graph-leaves"
    )
    seen = env.reset(seed=0)[0]
    assert set(seen["speaker_0"]) == {"turn", "image", "vector"}
    assert set(seen["listener_0"]) == {"turn", "message", "nodes", "node_mask", "adjacency"}
    with pytest.raises(ValueError, match="does not show position_1"):
        Game.create(WORLD, task="reconstruct")
    assert Game.create(WORLD, task="reconstruct", observation="image+graph-edge").task.answer_sizes


def test_the_largest_grid_plays_in_small_memory():
    tracemalloc.start()
    env = emcomm_envs.parallel_env("grid", grid_size=10, n_entities=(1, 8), n_colours=8, n_sizes=4)
    env.reset()
    assert tracemalloc.get_traced_memory()[1] < 2**28
    tracemalloc.stop()
    assert env.game.split.size > 10**30


def test_a_seed_keeps_its_round_because_stored_runs_rely_on_the_split():
    deal = Game.create(WORLD, "test").deal(0, np.arange(2))
    assert deal.targets.tolist() == [
        [46, 11, 19, 6, 4, 7, 13, 15, 0, 0, 0, 1, 1, 1, 1, 1],
        [21, 32, 11, 46, 5, 8, 12, 14, 0, 1, 1, 0, 1, 0, 1, 1],
    ]
