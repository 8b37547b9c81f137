import runpy
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest

import emcomm_envs
from emcomm_envs import ListedWorld, TableWorld, World, WorldError, check_world
from emcomm_envs.language.report import html_report
from emcomm_envs.worlds import GridWorld
from emcomm_envs.worlds.splits import ListedSplit, combinations
from emcomm_envs.worlds.views import OneHotView

EXAMPLE = Path(__file__).parents[2] / "examples/clocks.py"
ROWS = [(kind, size) for kind in ("cat", "dog", "émeu") for size in ("1.5", "2", "10")]
BODY = "".join(f"{kind},{size}\n" for kind, size in ROWS)


def test_the_example_is_short_sound_and_plays_in_a_vector_env():
    assert len(EXAMPLE.read_text().splitlines()) < 40
    clocks = runpy.run_path(str(EXAMPLE), run_name="__main__")["Clocks"]
    envs = gymnasium.make_vec("emcomm/attributes-listener-v0", 8, world=clocks, task="discriminate")
    assert envs.reset(seed=0)[0]["image"].shape == (8, 5 * 48, 48, 3)
    assert envs.game.world.split("all").size == 47 * 3


@pytest.mark.parametrize(
    "world",
    [
        emcomm_envs.worlds.AttributesWorld(12, 10),
        GridWorld(),
        GridWorld(grid_size=3, n_entities=(1, 3), n_colours=2, n_sizes=4),
    ],
)
def test_built_in_worlds_pass(world):
    assert check_world(world) is None


def test_items_that_look_the_same_share_a_split_and_are_never_candidates_together():
    class Blind(ListedWorld):
        values = {"shade": range(30), "unseen": range(3)}

        def draw(self, item):
            return np.full((8, 8), item["shade"], np.uint8)

    game = emcomm_envs.Game.create(Blind, task="discriminate")
    assert not set(game.split.items.host[:, 0]) & set(game.world.split("test").items.host[:, 0])
    shades = np.sort(game.deal(0, np.arange(300)).candidates[:, 0, :, 0])
    assert np.diff(shades).all()
    with pytest.raises(WorldError, match="does not show unseen"):
        check_world(Blind)


class Sound(World):
    name, options = "sound", {}
    attributes = {"a": 4, "b": 4}
    views = {"vector": OneHotView([4, 4])}

    def split(self, name):
        rows = {"train": np.s_[4:], "test": np.s_[:4], "all": np.s_[:]}[name]
        return ListedSplit(combinations([4, 4])[rows])


def view_with(call):
    changed = type(
        "Changed", (OneHotView,), {"__call__": lambda self, rows: call(Sound.views["vector"], rows)}
    )
    return {"views": {"vector": changed([4, 4])}}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"options": None}, "needs options"),
        ({"defaults": {"vocabsize": 3}}, "did you mean 'vocab_size'"),
        ({"attributes": {"a": 4, "b": 3}}, "b outside 0 to 2"),
        ({"split": lambda self, name: Sound().split("all")}, "16 test items are in the train"),
        ({"split": lambda self, name: ListedSplit(np.zeros((2, 2)))}, "an item twice"),
        ({"split": lambda self, name: 1 / 0}, "ZeroDivisionError"),
        (view_with(lambda view, rows: {"vector": view(rows)["vector"] * 2}), "outside its Box"),
        (view_with(lambda view, rows: {"vector": view(rows)["vector"][..., 1:]}), r"\(16, 7\)"),
        (view_with(lambda view, rows: view(rows * [0, 1])), "just like a training item"),
        (view_with(lambda view, rows: view(rows - rows % 2)), r"appearance\(\)"),
        (view_with(lambda view, rows: view(np.asarray(rows))), "torch rows"),
        (view_with(lambda view, rows: view(np.sort(rows, axis=0))), "rest of the batch"),
    ],
)
def test_check_world_names_each_fault(fault, cause):
    check_world(Sound)
    with pytest.raises(WorldError, match=cause):
        check_world(type("Faulty", (Sound,), fault))


@pytest.mark.parametrize(
    "text",
    [
        "kind,size\n" + BODY,
        "\ufeffkind;size\r\n" + BODY.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "Animals\n\nkind,size\n\n" + BODY + ",\n" + BODY,
        "kind\tsize\n" + "".join(reversed(BODY.replace(",", "\t").splitlines(True))),
        ",kind,size\n" + "".join(f"{i},{a},{b}\n" for i, (a, b) in enumerate(ROWS)),
        "kind,size,\n" + BODY.replace("dog,2\n", "dog,2,a note\n"),
    ],
)
def test_a_table_as_people_save_it_is_the_same_world(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8", newline="")
    world = TableWorld(tmp_path / "t.csv")
    clean = TableWorld(pd.DataFrame(ROWS, columns=["kind", "size"]))
    assert world.values == clean.values == {"kind": ["cat", "dog", "émeu"], "size": [1.5, 2, 10]}
    assert np.array_equal(world.split("test").items.host, clean.split("test").items.host)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Animals, 2024\nkind,size\n" + BODY, "line 2 could be the header"),
        (BODY, "no header"),
        ("kind,size\n" + BODY + "Total,40.5\n", "line 11 looks like a summary"),
        ("kind,size,note\n" + BODY.replace("\n", ",ok\n"), "the same in every row"),
        ("kind,size\nCat,2\n" + BODY, "both 'Cat' and 'cat'"),
        ("kind,size\n" + BODY + "cat,\n", "line 11 has no value"),
        (
            "n,kind,size\n" + "".join(f"{i},{a},{b}\n" for i, (a, b) in enumerate(ROWS)),
            "like an id",
        ),
        ("kind,file\ncat,a.png\ncat,b.png\ndog,c.png\n", "pass it as --images"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=cause):
        TableWorld(tmp_path / "t.csv")


def test_each_row_shows_its_own_picture(table_file, tmp_path):
    world = TableWorld(
        table_file, images="Picture", image_size=40, hold_out=[{"colour": "red", "length": 2}]
    )
    check_world(world)
    assert sorted(map(world.describe, world.split("test").items.host)) == [
        "red, 2, across",
        "red, 2, down",
    ]
    for item in world.split("all").items.host:
        inked, spelt = (world.picture(item) < 255).any(-1), world.spelt(item)
        assert inked.any(int(spelt["direction"] == "down")).sum() == 8 * spelt["length"]

    copy = shutil.copytree(table_file.parent, tmp_path / "copy") / table_file.name
    (copy.parent / "3.png").unlink()
    with pytest.raises(ValueError, match=r"line 4: .*3\.png cannot be read"):
        TableWorld(copy, images="picture")
    with pytest.raises(ValueError, match="lines 2 and 3 have the same attributes"):
        TableWorld(copy, ["colour", "length"], "picture")


def test_a_report_names_a_tables_values_unless_the_table_has_changed(tmp_path):
    (tmp_path / "t.csv").write_text("kind,size\n" + BODY.replace("dog", "bison"), encoding="utf-8")
    game = emcomm_envs.Game.create("table", "all", data=tmp_path / "t.csv")
    corpus = emcomm_envs.Corpus.of_game(game, game.split.items.host, game.split.items.host)
    assert '"bison"' in html_report(corpus)
    (tmp_path / "t.csv").write_text("kind,size\n" + BODY, encoding="utf-8")
    page = html_report(corpus)
    assert ("rows have changed" in page, '"dog"' in page) == (True, False)
