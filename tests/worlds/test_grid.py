import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

import emcomm_envs
from emcomm_envs.arrays import row_ids
from emcomm_envs.worlds import GridWorld
from emcomm_envs.worlds.grid import item_script
from emcomm_envs.worlds.grid.silhouettes import draw_silhouettes

WORLD = GridWorld()
ITEM = WORLD.from_string("eagle_0_0_rabbit")
TOP_LEFT, BOTTOM_RIGHT = (1, 0, 1, 0), (0, 1, 0, 1)
ABOVE_LEFT, BELOW_RIGHT, NOWHERE = (1, -1, 1, -1), (-1, 1, -1, 1), (0, 0, 0, 0)


def graph(world, scheme):
    parts = world.views[scheme](ITEM)
    data = emcomm_envs.to_pyg({name: part.ravel() for name, part in parts.items()})
    nodes = [
        (world.shape_names[row[:50].argmax()] if row[:50].any() else None, tuple(row[50:].tolist()))
        for row in data.x
    ]
    labels = [None] * data.num_edges if data.edge_attr is None else data.edge_attr.tolist()
    return nodes, dict(zip(map(tuple, data.edge_index.T.tolist()), labels, strict=True))


def test_every_scheme_for_the_papers_example():
    entities = [("eagle", NOWHERE), ("rabbit", NOWHERE)]
    leaves = [*entities, (None, TOP_LEFT), (None, BOTTOM_RIGHT)]
    assert graph(WORLD, "graph-posattr") == (
        [("eagle", TOP_LEFT), ("rabbit", BOTTOM_RIGHT)],
        dict.fromkeys([(0, 1), (1, 0)]),
    )
    assert graph(WORLD, "graph-leaves") == (leaves, dict.fromkeys([(0, 1), (1, 0), (2, 0), (3, 1)]))
    assert graph(WORLD, "graph-edge") == (
        [("eagle", ()), ("rabbit", ())],
        {(0, 1): list(ABOVE_LEFT), (1, 0): list(BELOW_RIGHT)},
    )
    assert graph(WORLD, "graph-functor") == (
        [*entities, (None, ABOVE_LEFT), (None, BELOW_RIGHT)],
        dict.fromkeys([(0, 2), (2, 1), (1, 3), (3, 0)]),
    )
    crossed = dict.fromkeys([(0, 1), (1, 0), (0, 3), (3, 0), (1, 2), (2, 1)])
    assert graph(GridWorld(replicate_authors=True), "graph-leaves") == (leaves, crossed)


def test_candidates_become_a_pyg_batch():
    env = emcomm_envs.parallel_env("grid", observation="graph-functor", n_candidates=7)
    batch = emcomm_envs.to_pyg(env.reset(seed=0)[0]["listener_0"])
    assert (batch.num_graphs, batch.num_nodes, batch.num_edges) == (7, 28, 28)
    assert batch.x[::4, :50].argmax(1).tolist() == env.deal.candidates[0, :, 0].tolist()


def shared_graphs(world):
    train, test = (world.split(name).items.host for name in ("train", "test"))
    assert (len(train), len(test)) == (11760, 2940)
    parts = world.views["graph-edge"](np.vstack([train, test]))
    ids = row_ids(np.hstack([part.reshape(14700, -1) for part in parts.values()]))
    assert ids.max() + 1 == 9800
    return np.isin(ids[11760:], ids[:11760]).mean()


def test_no_test_graph_is_seen_in_training_unless_replicating():
    assert shared_graphs(WORLD) == 0
    assert shared_graphs(GridWorld(replicate_authors=True)) == pytest.approx(0.53, abs=0.03)


def test_replicating_restores_the_distractor_pool_and_symbols_after_eos():
    for replicate in (False, True):
        game = emcomm_envs.Game.create("grid", replicate_authors=replicate)
        deal = game.deal(0, np.arange(500))
        test = set(map(tuple, game.world.split("test").items.host))
        assert any(tuple(row) in test for row in deal.candidates.reshape(-1, 4)) == replicate
        assert (deal.candidates[np.arange(500), 0, deal.solutions[:, 0, 0]] == deal.targets).all()
        corpus = emcomm_envs.Corpus.of_game(game, ITEM[None], np.array([[5, 0, 7, 7]]))
        assert corpus.messages == [[5, 0, 7, 7] if replicate else [5]]


def test_strings_round_trip():
    items = WORLD.split("all").items.host
    texts = [WORLD.to_string(item) for item in items]
    assert len(set(texts)) == 14700
    assert all((WORLD.from_string(texts[i]) == items[i]).all() for i in range(0, 14700, 7))
    for bad in ("eagle_0_0_eagle", "eagle_0_rabbit", "eagle_0_0_rabit", "eagle_cat_cat_0"):
        with pytest.raises(ValueError, match=r"4 cells|did you mean 'rabbit'"):
            WORLD.from_string(bad)


def test_images_place_each_shape_in_its_cell():
    sprites, image = draw_silhouettes(), WORLD.picture(WORLD.from_string("0_cat_dog_0"))[..., 0]
    assert (image.shape, image.dtype) == ((120, 120), np.uint8)
    assert (image[:60, 60:] == sprites["cat"]).all()
    assert (image[60:, :60] == sprites["dog"]).all()
    assert (image[:60, :60] == 255).all()
    ink = np.stack(list(sprites.values())).reshape(50, -1) < 128
    assert (ink[:, None] != ink).sum(2)[np.triu_indices(50, 1)].min() > 300


@pytest.mark.parametrize("view", WORLD.views)
def test_views_agree_on_numpy_and_torch(view):
    items = WORLD.split("test").items.host[:12].reshape(3, 4, 4)
    theirs = WORLD.views[view](torch.tensor(items))
    for name, part in WORLD.views[view](items).items():
        assert np.array_equal(part, theirs[name])
        assert WORLD.views[view].parts[name].contains(part[0, 0])


@pytest.mark.parametrize(
    ("shape", "position", "distances"),
    [
        ("disentangled", "2d", [1, 2, 2]),
        ("disentangled", "none", [1, 0, 2]),
        ("entangled", "none", [1, 0, 1]),
        ("none", "1d", [0, 2, 0]),
        ("none", "entangled", [0, 1, 0]),
    ],
)
def test_item_scripts(shape, position, distances):
    texts = ("eagle_0_0_rabbit", "butterfly_0_0_rabbit", "0_eagle_rabbit_0", "cat_0_0_dog")
    words = item_script(np.array([WORLD.from_string(text) for text in texts]), shape, position)
    assert (words[1:] != words[0]).sum(1).tolist() == distances


def test_a_users_folder_of_any_size_and_mode(tmp_path):
    for name, mode, size, ground, ink in [
        ("red_disc.PNG", "RGB", (300, 200), "white", "red"),
        ("clear.png", "RGBA", (17, 40), (0, 0, 0, 0), "black"),
        ("deep.png", "I;16", (90, 90), 65535, 16000),
    ]:
        image = Image.new(mode.removesuffix(";16"), size, ground)  # old Pillows cannot draw on it
        ImageDraw.Draw(image).ellipse((2, 2, size[0] - 2, size[1] - 2), ink)
        image.convert(mode).save(tmp_path / name, "png")
    (tmp_path / "notes.txt").write_text("not a shape")
    world = GridWorld(tmp_path)
    assert world.shape_names == ["clear", "deep", "red-disc"]
    assert world.split("all").size == 36
    for text in ("clear_deep_0_0", "deep_clear_0_0", "red-disc_deep_0_0"):
        image = world.picture(world.from_string(text))
        assert image[0, 0] > 250
        assert image[30, 30] < 100

    (tmp_path / "twin.png").write_bytes((tmp_path / "clear.png").read_bytes())
    with pytest.raises(ValueError, match=r"twin\.png looks the same as clear\.png"):
        GridWorld(tmp_path)
    (tmp_path / "twin.png").write_text("not an image")
    with pytest.raises(ValueError, match=r"twin\.png cannot be read"):
        GridWorld(tmp_path)
